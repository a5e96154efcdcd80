<script setup lang="ts">
// What a stranger may do on each machine, in one chat or in one kind of chat.
import type { MachineReach, PlaceReach } from '../../people-api'
import StatusBadge from '../common/StatusBadge.vue'
import { formatList, t } from '../text'

defineProps<{ place: PlaceReach }>()

/** Here it is what runs unasked on something shared that needs a look. */
function toneOf({ isolated, writesShared }: MachineReach, action: string, mode?: string) {
  const isContained = isolated && !writesShared
  return mode === 'allow' && !isContained && action !== 'read' ? 'warning' : 'info'
}

function kindOf({ isolated, writesShared }: MachineReach) {
  if (!isolated) return t('strangers.shared')
  return t(writesShared ? 'strangers.mounted' : 'strangers.sandbox')
}

function networkOf({ network, hosts }: MachineReach) {
  if (network !== 'none') return t('strangers.network.open')
  return hosts.length > 0 ? t('strangers.network.hosts', { hosts: formatList(hosts) }) : t('strangers.network.none')
}
</script>

<template>
  <p v-if="place.machines.length === 0" class="nothing">{{ t('strangers.nothing') }}</p>
  <div v-for="machine in place.machines" :key="machine.name" class="machine-reach">
    <div><strong>{{ machine.name }}</strong> <span class="env-muted">{{ kindOf(machine) }}</span></div>
    <dl>
      <template v-for="(mode, action) in machine.verdicts" :key="action">
        <dt class="env-muted">{{ t(`strangers.actions.${action}`) }}</dt>
        <dd><StatusBadge :tone="toneOf(machine, action, mode)">{{ t(`strangers.modes.${mode}`) }}</StatusBadge></dd>
      </template>
    </dl>
    <p v-if="machine.isolated" class="env-muted network">{{ networkOf(machine) }}</p>
  </div>
</template>

<style scoped>
.nothing { margin: 0; }
.network { margin: 0.3rem 0 0; overflow-wrap: anywhere; }
dl { display: grid; grid-template-columns: 1fr auto; align-items: baseline; gap: 0.3rem 1rem; margin: 0.3rem 0 0; }
dd { margin: 0; text-align: right; }
</style>
