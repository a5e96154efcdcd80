<script setup lang="ts">
import { ref } from 'vue'
import type { AccountId } from '../../api'
import AccountSelect from '../common/AccountSelect.vue'
import { announce } from '../common/dialogs'
import FormItem from '../common/FormItem.vue'
import NoteBox from '../common/NoteBox.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { call } from '../server/call'
import { nameOf } from '../server/names'
import { useOverview } from '../server/overview'
import { t } from '../text'
import GuardStrangers from './GuardStrangers.vue'

const emit = defineEmits<{ close: [] }>()

const { overview } = useOverview()
const account = ref<AccountId>()
const isOffered = overview.value.notices.some(({ kind, scene }) => kind === 'unasked-strangers' && !scene)
const isFirst = overview.value.notices.some(({ kind }) => kind === 'no-approver')
const guardsStrangers = ref(isOffered)

async function save() {
  if (!account.value) return
  const naming = call('nameApprover', { ...account.value, guardsStrangers: guardsStrangers.value })
  const name = nameOf('user', `${account.value.platform}:${account.value.userId}`)
  if (await announce(naming, t('approver.named', { name }))) emit('close')
}
</script>

<template>
  <SideDrawer :title="t('approver.title')" @close="emit('close')">
    <FormItem
      v-slot="{ id }"
      :label="t(isFirst ? 'recipes.asks.owner.label' : 'explain.user')"
      :hint="t(isFirst ? 'approver.hint' : 'people.user-hint')"
      is-required
    >
      <AccountSelect :id="id" v-model="account" />
    </FormItem>
    <NoteBox tone="warning">{{ t('approver.risk', { authority: overview.approverAuthority }) }}</NoteBox>
    <GuardStrangers v-if="isOffered" v-model="guardsStrangers" />
    <template #footer>
      <el-button type="primary" :disabled="!account" @click="save">{{ t('save') }}</el-button>
    </template>
  </SideDrawer>
</template>
