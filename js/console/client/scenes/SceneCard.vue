<script setup lang="ts">
import { computed } from 'vue'
import type { Scene } from '../../../..'
import StatusBadge from '../common/StatusBadge.vue'
import { formatList, t } from '../text'
import { describeMatch, MODE_FIELDS, MODE_TONES } from './audience'

const props = defineProps<{ scene: Scene }>()

const modes = computed(() => MODE_FIELDS.flatMap((field) => {
  const mode = props.scene[field]
  return mode ? [{ field, mode }] : []
}))
const isEmpty = computed(() => modes.value.length === 0 && !props.scene.defaultMachine && !props.scene.allowedMachines)
</script>

<template>
  <button type="button" class="env-panel env-stack scene">
    <span class="env-row">
      <strong class="env-grow">{{ describeMatch(scene.match) }}</strong>
      <span class="env-muted env-code">{{ scene.id }}</span>
    </span>
    <span v-if="scene.defaultMachine" class="setting">
      <span class="env-muted">{{ t('settings.defaultMachine') }}</span>
      <span class="env-clip">{{ scene.defaultMachine }}</span>
    </span>
    <span v-if="scene.allowedMachines" class="setting">
      <span class="env-muted">{{ t('settings.allowedMachines') }}</span>
      <span class="env-clip">{{ formatList(scene.allowedMachines) }}</span>
    </span>
    <span v-for="{ field, mode } in modes" :key="field" class="setting">
      <span class="env-muted">{{ t(`settings.${field}`) }}</span>
      <StatusBadge :tone="MODE_TONES[mode]">{{ t(`modes.${mode}`) }}</StatusBadge>
    </span>
    <span v-if="isEmpty" class="env-muted">{{ t('scenes.warnings.no-settings') }}</span>
  </button>
</template>

<style scoped>
.scene { align-items: stretch; gap: 0.4rem; }
.scene > .env-row { margin-bottom: 0.25rem; }
.setting { display: flex; align-items: center; justify-content: space-between; gap: 1rem; }
.setting > .env-muted { flex: none; }
</style>
