<script setup lang="ts">
import type { MachineRow } from '../../api'
import KindIcon from '../common/KindIcon.vue'
import StatusBadge from '../common/StatusBadge.vue'
import RebuildBadge from '../rebuild/RebuildBadge.vue'
import { useOverview } from '../server/overview'
import { t } from '../text'
import MachineHealth from './MachineHealth.vue'
import MachineStatus from './MachineStatus.vue'

defineProps<{ machine: MachineRow, isAllowed: boolean, isRow: boolean }>()

const { kindNamed } = useOverview()
</script>

<template>
  <button type="button" class="env-panel machine" :class="{ row: isRow }">
    <KindIcon :kind="kindNamed(machine.kind)" />
    <span class="title">
      <strong class="name env-clip">{{ machine.name }}</strong>
      <StatusBadge v-if="machine.isDefault" tone="primary">{{ t('machines.default') }}</StatusBadge>
    </span>
    <span class="address env-muted env-clip">
      {{ t(`kinds.${machine.kind}.name`) }} · {{ machine.address }}
    </span>
    <span class="state env-row">
      <MachineStatus class="counts" :machine="machine" />
      <RebuildBadge :machine="machine" />
      <StatusBadge v-if="machine.warnings.length + machine.lostSecrets.length > 0" tone="warning">
        {{ t('machines.attention') }}
      </StatusBadge>
      <StatusBadge v-else-if="!isAllowed" tone="info">{{ t('machines.not-allowed') }}</StatusBadge>
    </span>
    <MachineHealth :machine="machine" />
  </button>
</template>

<style scoped>
.machine {
  display: grid;
  grid-template: 'icon title' 'icon address' 'state state' / auto minmax(0, 1fr);
  align-content: start;
  align-items: center;
  column-gap: 0.75rem;
}

.kind-icon { grid-area: icon; }
.title { grid-area: title; display: flex; align-items: center; gap: 0.5rem; font-size: 0.9375rem; }
.address { grid-area: address; }
.state { grid-area: state; margin-top: 0.9rem; }
.health { grid-column: 1 / -1; margin-top: 0.4rem; }
.row .health { grid-column: 2 / -1; margin-top: 0; }
.counts { margin-right: auto; }
.row { grid-template-areas: 'icon title' 'icon address' 'icon state'; padding: 0.5rem 0.75rem; }
.row .kind-icon { font-size: 0.875rem; }
.row .state { margin-top: 0; }

@media (min-width: 900px) {
  .row { grid-template: 'icon title address state' / auto minmax(0, 2fr) minmax(0, 3fr) 20rem; }
}
</style>
