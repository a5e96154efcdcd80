<script setup lang="ts">
import { computed, ref } from 'vue'
import type { MachineRow } from '../../api'
import { announce, ask, confirm } from '../common/dialogs'
import NoteBox from '../common/NoteBox.vue'
import StatusBadge from '../common/StatusBadge.vue'
import { call } from '../server/call'
import { useOverview } from '../server/overview'
import { t } from '../text'
import { isIsolated } from './kinds'
import MachineStatus from './MachineStatus.vue'

const props = defineProps<{ machine: MachineRow }>()
const emit = defineEmits<{ removed: [] }>()

const { allowedAnywhere, globalScene } = useOverview()
const busyWith = ref<'close' | 'remove'>()
const isAllowedAnywhere = computed(() => allowedAnywhere.value.has(props.machine.name))

async function setDefault() {
  const { name, neededAuthority } = props.machine
  const isAllowed = globalScene.value.allowedMachines?.includes(name)
  const answer = isAllowed ? 'cancel' : await ask('allow-default', { name, authority: neededAuthority })
  if (answer === 'close') return
  await announce(call('setDefault', { name, allow: answer === 'confirm' }), t('machines.default-set', { name }))
}

async function end(method: 'close' | 'remove') {
  const { name, kind, sandboxes } = props.machine
  const loss = isIsolated(kind) ? t('machines.loss.isolated', { count: sandboxes }) : t('machines.loss.shared')
  if (!await confirm(method, { name, loss })) return
  busyWith.value = method
  const succeeded = await announce(call(method, { name }), t(`machines.done.${method}`, { name }))
  busyWith.value = undefined
  if (succeeded && method === 'remove') emit('removed')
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
    <el-button :disabled="machine.isDefault" @click="setDefault">{{ t('machines.set-default') }}</el-button>
    <el-button :loading="busyWith === 'close'" @click="end('close')">{{ t('machines.close') }}</el-button>
    <el-button class="remove" :loading="busyWith === 'remove'" @click="end('remove')">{{ t('delete') }}</el-button>
  </div>
  <NoteBox v-if="!isAllowedAnywhere" tone="info">{{ t('machines.not-allowed-hint') }}</NoteBox>
</template>

<style scoped>
.summary { gap: 0.25rem 0.9rem; }
.remove { color: var(--k-color-danger); }
</style>
