<script setup lang="ts">
// How many of a machine's sandboxes are outdated, how far their rebuild is, and each one that failed.
import { computed } from 'vue'
import type { SandboxInfo } from '../../../..'
import KnownName from '../common/KnownName.vue'
import NoteBox from '../common/NoteBox.vue'
import ReasonText from '../common/ReasonText.vue'
import { useOverview } from '../server/overview'
import { t } from '../text'
import { describeOutdated, rebuildAll, stopRebuild } from './actions'

const props = defineProps<{ name: string, sandboxes: SandboxInfo[] }>()

const { machines } = useOverview()
const machine = computed(() => machines.value.find(({ name }) => name === props.name))
const failures = computed(() => props.sandboxes.flatMap(({ conversationId, rebuildFailure }) => (
  rebuildFailure ? [{ conversationId, cause: rebuildFailure }] : []
)))
</script>

<template>
  <NoteBox v-if="machine?.rebuilding" tone="info">
    {{ t('rebuild.progress', machine.rebuilding) }}
    <el-progress :percentage="100 * machine.rebuilding.done / (machine.rebuilding.total || 1)" :show-text="false" />
    <template #action>
      <el-button size="small" @click="stopRebuild(name)">{{ t('rebuild.stop-all') }}</el-button>
    </template>
  </NoteBox>
  <NoteBox v-else-if="machine?.outdated" tone="warning">
    {{ describeOutdated(machine) }}
    <template #action>
      <el-button size="small" type="primary" @click="rebuildAll(machine)">{{ t('rebuild.all') }}</el-button>
    </template>
  </NoteBox>
  <NoteBox v-if="failures.length > 0" tone="danger">
    <strong>{{ t('rebuild.failed-count', { count: failures.length }) }}</strong>
    <ul>
      <li v-for="{ conversationId, cause } in failures" :key="conversationId">
        <KnownName :id="conversationId" kind="conversation" />
        <ReasonText :cause="cause" />
      </li>
    </ul>
  </NoteBox>
</template>

<style scoped>
.el-progress { margin-top: 0.3rem; }
ul { max-height: 14rem; margin: 0; padding: 0; overflow-y: auto; list-style: none; }
li { margin-top: 0.5rem; }
</style>
