<script setup lang="ts">
// For a machine's card.
import type { MachineRow } from '../../api'
import StatusBadge from '../common/StatusBadge.vue'
import { t } from '../text'

defineProps<{ machine: MachineRow }>()
</script>

<template>
  <StatusBadge v-if="machine.rebuilding" tone="primary">
    {{ t('rebuild.card-running', machine.rebuilding) }}
  </StatusBadge>
  <StatusBadge v-else-if="machine.outdated" tone="warning">
    {{ t('rebuild.card-outdated', { count: machine.outdated }) }}
  </StatusBadge>
</template>
