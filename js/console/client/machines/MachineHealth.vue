<script setup lang="ts">
// The lines of a card about its last error and its disk. The card is a button, so the drawer has the detail.
import { computed } from 'vue'
import type { MachineRow } from '../../api'
import LineIcon from '../common/LineIcon.vue'
import { explain, formatSize, formatTime, t } from '../text'

const LOW_SHARE = 0.1

const props = defineProps<{ machine: MachineRow }>()

const hop = computed(() => props.machine.lastError?.hop && t('via.at', { name: props.machine.lastError.hop }))
const disk = computed(() => {
  const { disk, diskBytes } = props.machine
  if (!disk) return diskBytes ? { text: t('health.sandboxes-disk', { size: formatSize(diskBytes) }) } : undefined
  const { freeBytes, totalBytes, time } = disk
  return {
    text: t('health.disk', { free: formatSize(freeBytes), total: formatSize(totalBytes) }),
    title: t('health.measured', { time: formatTime(time) }),
    isLow: freeBytes < totalBytes * LOW_SHARE,
  }
})
</script>

<template>
  <span v-if="disk || machine.lastError" class="health env-muted">
    <span v-if="disk" class="line" :title="disk.title">
      <LineIcon v-if="disk.isLow" name="warning" />{{ disk.text }}
    </span>
    <span v-if="machine.lastError?.recoveredAt" class="line">
      {{ t('health.recovered', { time: formatTime(machine.lastError.time) }) }}
    </span>
    <span v-else-if="machine.lastError" class="line failing">
      <LineIcon name="danger" />
      <span class="words">{{ formatTime(machine.lastError.time) }} · {{ hop }} {{ explain(machine.lastError) }}</span>
    </span>
  </span>
</template>

<style scoped>
.health { display: grid; gap: 0.15rem; }
.line { display: flex; gap: 0.35rem; }
.line > svg { margin-top: 0.15em; }
.failing { color: var(--fg1); }
.words { display: -webkit-box; overflow: hidden; -webkit-box-orient: vertical; -webkit-line-clamp: 3; }
</style>
