<script setup lang="ts">
import StatusBadge from '../common/StatusBadge.vue'
import { t } from '../text'

defineProps<{ bytes?: number, isOver?: boolean }>()
</script>

<template>
  <span v-if="bytes">{{ t('disk.used', { size: Math.ceil(bytes / 2 ** 20) }) }}</span>
  <StatusBadge v-if="isOver" tone="danger">{{ t('disk.over') }}</StatusBadge>
</template>
