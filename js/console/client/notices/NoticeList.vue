<script setup lang="ts">
import { computed, ref, shallowRef } from 'vue'
import type { Scene } from '../../../..'
import type { Notice } from '../../api'
import { announce } from '../common/dialogs'
import NoteBox from '../common/NoteBox.vue'
import ReasonText from '../common/ReasonText.vue'
import { nameScene } from '../scenes/audience'
import SceneEditor from '../scenes/SceneEditor.vue'
import { call } from '../server/call'
import { useOverview } from '../server/overview'
import { formatList, t } from '../text'
import ApproverDrawer from './ApproverDrawer.vue'

const { overview, machines, scenes } = useOverview()
const isNamingApprover = ref(false)
const editedScene = shallowRef<Scene>()

const addonWarning = computed(() => machines.value[0]?.warnings.find(({ reason }) => reason === 'addon.unavailable'))

function textOf({ kind, scene = '', machines = [] }: Notice) {
  const authority = overview.value.approverAuthority
  return t(`notices.${kind}`, { scene: nameScene(scenes.value, scene), machines: formatList(machines), authority })
}

const guardStrangers = () => announce(call('guardStrangers', {}), t('notices.guarded'))
</script>

<template>
  <div v-if="addonWarning || overview.notices.length > 0" class="env-stack notices">
    <NoteBox v-if="addonWarning" tone="danger"><ReasonText :cause="addonWarning" /></NoteBox>
    <NoteBox v-for="notice in overview.notices" :key="`${notice.kind} ${notice.scene}`" tone="warning">
      {{ textOf(notice) }}
      <template #action>
        <el-button v-if="notice.scene" size="small" @click="editedScene = scenes.find(({ id }) => id === notice.scene)">
          {{ t('notices.edit-scene') }}
        </el-button>
        <el-button v-else-if="notice.kind === 'no-approver'" size="small" @click="isNamingApprover = true">
          {{ t('approver.title') }}
        </el-button>
        <el-button v-else-if="notice.kind === 'unasked-strangers'" size="small" @click="guardStrangers">
          {{ t('notices.guard') }}
        </el-button>
      </template>
    </NoteBox>
  </div>
  <ApproverDrawer v-if="isNamingApprover" @close="isNamingApprover = false" />
  <SceneEditor v-if="editedScene" :scene="editedScene" @close="editedScene = undefined" />
</template>

<style scoped>
.notices { gap: 0.5rem; }
</style>
