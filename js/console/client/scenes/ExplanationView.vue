<script setup lang="ts">
import { computed } from 'vue'
import type { Explanation, MachineVerdict } from '../../../..'
import StatusBadge from '../common/StatusBadge.vue'
import { useOverview } from '../server/overview'
import { t } from '../text'
import { MODE_FIELDS, MODE_TONES, nameScene } from './audience'

const props = defineProps<{ explanation: Explanation }>()

const { scenes } = useOverview()
const modes = computed(() => MODE_FIELDS.flatMap((field) => {
  const ruling = props.explanation.modes[field]
  return ruling ? [{ ...ruling, field, source: 'field' in ruling ? ruling.field : field }] : []
}))

function ruleOf({ rule, scene, machine, neededAuthority }: MachineVerdict) {
  const { authority } = props.explanation
  return t(`explain.rules.${rule}`, { scene: nameScene(scenes.value, scene), machine, authority, neededAuthority })
}
</script>

<template>
  <ul class="env-list verdicts" aria-live="polite">
    <li v-for="verdict in explanation.machines" :key="verdict.machine" class="env-row">
      <StatusBadge :tone="verdict.usable ? 'success' : 'danger'">
        {{ t(verdict.usable ? 'explain.usable' : 'explain.unusable') }}
      </StatusBadge>
      <strong>{{ verdict.machine }}</strong>
      <span class="env-muted">{{ ruleOf(verdict) }}</span>
    </li>
  </ul>
  <dl class="env-facts">
    <template v-if="explanation.defaultMachine">
      <dt>{{ t('settings.defaultMachine') }}</dt>
      <dd class="env-row">
        {{ explanation.defaultMachine.value }}
        <span class="env-muted">{{ nameScene(scenes, explanation.defaultMachine.scene) }}</span>
      </dd>
    </template>
    <template v-for="{ field, value, scene, source } in modes" :key="field">
      <dt>{{ t(`settings.${field}`) }}</dt>
      <dd class="env-row">
        <StatusBadge :tone="MODE_TONES[value]">{{ t(`modes.${value}`) }}</StatusBadge>
        <span class="env-muted">{{ nameScene(scenes, scene) }}</span>
        <span v-if="source !== field" class="env-muted">
          {{ t('explain.follows', { setting: t(`settings.${source}`) }) }}
        </span>
      </dd>
    </template>
  </dl>
</template>

<style scoped>
.verdicts { max-height: 24rem; overflow-y: auto; }
</style>
