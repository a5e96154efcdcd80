<script setup lang="ts">
import type { MachineRow } from '../../api'
import { t } from '../text'

defineProps<{ machine: MachineRow }>()
</script>

<template>
  <span class="status env-muted">
    <span class="link" :class="{ connected: machine.connected }">
      {{ t(machine.connected ? 'machines.connected' : 'machines.not-open') }}
    </span>
    <span>{{ t('machines.conversations', { count: machine.conversations }) }}</span>
    <span v-if="machine.readySpares !== undefined">{{ t('machines.spares', { count: machine.readySpares }) }}</span>
  </span>
</template>

<style scoped>
.status { display: inline-flex; flex-wrap: wrap; gap: 0 0.9rem; white-space: nowrap; }
.link { display: inline-flex; align-items: center; gap: 0.4rem; }
.link::before { content: ''; width: 0.5rem; height: 0.5rem; border-radius: 50%; background: var(--fg3); }
.connected { color: var(--fg1); }
.connected::before { background: var(--k-color-success); box-shadow: 0 0 0 3px var(--k-color-success-fade); }
</style>
