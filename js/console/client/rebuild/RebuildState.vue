<script setup lang="ts">
import type { SandboxInfo } from '../../../..'
import StatusBadge from '../common/StatusBadge.vue'
import { t } from '../text'

const BYTES_IN_MB = 1024 * 1024

defineProps<{ sandbox: SandboxInfo }>()

function progressOf({ bytes }: { bytes?: number }) {
  if (bytes === undefined) return t('rebuild.waiting')
  return bytes < BYTES_IN_MB ? t('rebuild.running') : t('rebuild.copied', { mb: Math.round(bytes / BYTES_IN_MB) })
}
</script>

<template>
  <StatusBadge v-if="sandbox.rebuilding" tone="primary">{{ progressOf(sandbox.rebuilding) }}</StatusBadge>
  <StatusBadge v-else-if="sandbox.lockedOut" tone="warning">{{ t('rebuild.locked-out') }}</StatusBadge>
  <StatusBadge v-else-if="sandbox.outdated" tone="warning">{{ t('activity.outdated') }}</StatusBadge>
</template>
