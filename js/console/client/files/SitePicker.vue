<script lang="ts">
/** The two tabs share their choice, although a change of tab empties the address. */
let lastChosen: { machine?: string, conversation?: string } = {}
</script>

<script setup lang="ts">
// Chooses a machine and, where it has a workspace for each, a conversation. The slot is made anew for each choice.
import { computed, watch, watchEffect } from 'vue'
import { useRoute, useRouter } from 'vue-router'
import type { Site } from '../../files/api'
import EmptyState from '../common/EmptyState.vue'
import MachineSelect from '../common/MachineSelect.vue'
import { call } from '../server/call'
import { nameOf } from '../server/names'
import { useOverview } from '../server/overview'
import { t } from '../text'
import { useLatest } from '../server/latest'
import LoadProblem from './LoadProblem.vue'

/** With `isBySandbox`, the folders of a shared machine are not told apart. */
const props = defineProps<{ isBySandbox?: boolean }>()

const route = useRoute()
const router = useRouter()
const { machines, kindNamed } = useOverview()
const initial = lastChosen

const wanted = computed(() => (route.query.machine ? route.query as typeof lastChosen : initial))
const machine = computed(() => (wanted.value.machine
  ? machines.value.find(({ name }) => name === wanted.value.machine)
  : machines.value.find(({ isDefault }) => isDefault) ?? machines.value.at(0)))
const isIsolated = computed(() => Boolean(machine.value && kindNamed(machine.value.kind).isolated))
const hasMany = computed(() => (
  isIsolated.value || (!props.isBySandbox && Boolean(Object(machine.value?.config).workspacePerConversation))
))

const known = useLatest(async (signal) => {
  const name = machine.value?.name as string
  return { name, ids: hasMany.value ? await call('conversationsOn', { name }, { signal }) : [] }
})
watch([() => machine.value?.name, () => machine.value?.sandboxes, hasMany], known.load, { immediate: true })
const offered = computed(() => (known.data?.name === machine.value?.name ? known.data?.ids : undefined))

const site = computed<Site | undefined>(() => {
  const { conversation } = wanted.value
  if (!machine.value || (hasMany.value && !conversation)) return undefined
  return { name: machine.value.name, conversationId: hasMany.value ? conversation : undefined }
})
watchEffect(() => lastChosen = { machine: machine.value?.name, conversation: wanted.value.conversation })

function choose(machine?: string, conversation?: string) {
  void router.push({ query: { tab: route.query.tab, machine, conversation } })
}
</script>

<template>
  <div class="env-row">
    <MachineSelect
      class="machine-choice"
      :model-value="machine?.name"
      :aria-label="t('files.machine')"
      :placeholder="t('files.machine')"
      @update:model-value="choose($event)"
    />
    <el-select-v2
      v-if="hasMany && offered?.length"
      class="conversation-choice"
      filterable
      :model-value="site?.conversationId"
      :options="offered.map((id) => ({ value: id, label: nameOf('conversation', id) }))"
      :aria-label="t('files.conversation')"
      :placeholder="t('files.conversation')"
      :no-match-text="t('files.no-match')"
      @update:model-value="choose(machine?.name, $event)"
    />
  </div>
  <div v-if="site" :key="JSON.stringify(site)" class="env-stack"><slot :site="site" :machine="machine!" /></div>
  <LoadProblem v-else-if="known.problem" :problem="known.problem" @retry="known.load" />
  <EmptyState v-else-if="!machine" :title="t('files.choose-machine')" :hint="t('files.choose-machine-hint')" />
  <EmptyState v-else-if="offered?.length" :title="t('files.choose')" :hint="t('files.choose-hint')" />
  <EmptyState
    v-else-if="offered"
    :title="t(isIsolated ? 'files.no-sandboxes' : 'files.no-folders')"
    :hint="t('files.none-hint')"
  />
</template>

<style scoped>
.machine-choice { flex: 1 1 10rem; max-width: 14rem; }
.conversation-choice { flex: 1 1 16rem; max-width: 30rem; min-width: 0; }

@media (max-width: 480px) {
  .machine-choice { max-width: none; }
}
</style>
