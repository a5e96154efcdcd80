<script setup lang="ts">
import { message } from '@koishijs/client'
import { computed, ref } from 'vue'
import type { MachineRow, Problem } from '../../api'
import { announce, ask, confirm } from '../common/dialogs'
import NoteBox from '../common/NoteBox.vue'
import StatusBadge from '../common/StatusBadge.vue'
import SiteLinks from '../files/SiteLinks.vue'
import { nameScene } from '../scenes/audience'
import { call } from '../server/call'
import { useOverview } from '../server/overview'
import { showTerminal } from '../terminal/shown'
import { formatList, t } from '../text'
import MachineStatus from './MachineStatus.vue'

// A callback, not an event: by then the machine's disappearance may have unmounted this component.
const props = defineProps<{ machine: MachineRow, revision?: string, onRemoved: () => void }>()

const { allowedAnywhere, globalScene, kindNamed, scenes } = useOverview()
const isolated = computed(() => kindNamed(props.machine.kind).isolated)
const busyWith = ref<'close' | 'remove'>()
const isAllowedAnywhere = computed(() => allowedAnywhere.value.has(props.machine.name))

async function setDefault() {
  const { name, neededAuthority } = props.machine
  const { allowedMachines, revision } = globalScene.value
  const isAllowed = allowedMachines?.includes(name)
  // If the server fails, so does the change, which says why.
  const isUnusable = !await call('hasUser', { name }).catch(() => true)
  const warning = isUnusable ? t('machines.unusable', { name, authority: neededAuthority }) : ''
  if (isAllowed && isUnusable && !await confirm('unusable-default', { name, warning })) return
  const answer = isAllowed ? 'cancel' : await ask('allow-default', { name, authority: neededAuthority, warning })
  if (answer === 'close') return
  const allow = answer === 'confirm'
  await announce(call('setDefault', { name, allow, revision }), t('machines.default-set', { name }))
}

function confirmLoss(question: 'close' | 'remove') {
  const { name, sandboxes } = props.machine
  const loss = isolated.value ? t('machines.loss.isolated', { count: sandboxes }) : t('machines.loss.shared')
  const ledHere = scenes.value.filter(({ defaultMachine }) => defaultMachine === name)
  const names = formatList(ledHere.map(({ id }) => nameScene(scenes.value, id)))
  return confirm(question, { name, loss, warning: ledHere.length > 0 ? t('machines.is-default', { names }) : '' })
}

/** Gives the problem, if there was one. */
async function perform(method: 'close' | 'remove', options?: { force: boolean }) {
  const { machine: { name }, revision } = props
  busyWith.value = method
  const work = call(method, { name, revision, ...options })
  await announce(work, t(`machines.done.${method}`, { name }))
  busyWith.value = undefined
  return work.then(() => undefined, (problem: Problem) => problem)
}

async function close() {
  if (await confirmLoss('close')) await perform('close')
}

async function remove() {
  const { name, dependents } = props.machine
  if (dependents) return void message.error(t('via.in-use', { name, names: formatList(dependents) }))
  if (!await confirmLoss('remove')) return
  let problem = await perform('remove')
  const mayForce = problem && isolated.value && problem.field !== 'revision'
  if (mayForce && await confirm('force', { name })) problem = await perform('remove', { force: true })
  if (!problem) props.onRemoved()
}
</script>

<template>
  <div class="env-row summary">
    <StatusBadge v-if="machine.isDefault" tone="primary">{{ t('machines.default') }}</StatusBadge>
    <MachineStatus :machine="machine" />
    <span class="env-muted">{{ t('machines.needs', { authority: machine.neededAuthority }) }}</span>
    <span v-if="machine.lastSeen" class="env-muted">{{ machine.lastSeen.os }} {{ machine.lastSeen.arch }}</span>
  </div>
  <div class="env-row">
    <SiteLinks v-if="!isolated" :name="machine.name" />
    <el-button v-if="!isolated" @click="showTerminal({ name: machine.name })">{{ t('terminal.open') }}</el-button>
    <el-button :disabled="machine.isDefault" @click="setDefault">{{ t('machines.set-default') }}</el-button>
    <el-button :loading="busyWith === 'close'" @click="close">{{ t('machines.close') }}</el-button>
    <el-button class="remove" :loading="busyWith === 'remove'" @click="remove">{{ t('delete') }}</el-button>
  </div>
  <NoteBox v-if="machine.dependents" tone="info">
    {{ t('via.dependents', { names: formatList(machine.dependents) }) }}
  </NoteBox>
  <NoteBox v-else-if="!isAllowedAnywhere" tone="info">{{ t('machines.not-allowed-hint') }}</NoteBox>
</template>

<style scoped>
.summary { gap: 0.25rem 0.9rem; }
.remove { color: var(--k-color-danger); }
</style>
