<script setup lang="ts">
// Who made a change set, where and when, and what it comes to.
import { computed } from 'vue'
import type { SetRow } from '../../files/api'
import KnownName from '../common/KnownName.vue'
import StatusBadge from '../common/StatusBadge.vue'
import { formatSize, formatTime, message, t } from '../text'

const props = defineProps<{ set: SetRow }>()

const counts = computed(() => {
  const kinds = (['added', 'changed', 'moved', 'removed'] as const).filter((kind) => props.set[kind])
  const parts = (kinds.length ? kinds : ['folders'] as const)
    .map((kind) => message(`changes.counts.${kind}`, { count: props.set[kind] }))
  return kinds.length || props.set.folders ? parts.join(message('changes.counts.separator')) : t('changes.nothing')
})
</script>

<template>
  <span class="env-row">
    <strong>{{ counts }}</strong>
    <StatusBadge v-if="set.undoes" tone="primary">{{ t('changes.undoes', { id: set.undoes }) }}</StatusBadge>
    <StatusBadge v-if="set.undone !== 'none'" tone="info">{{ message(`changes.undone.${set.undone}`) }}</StatusBadge>
    <StatusBadge v-if="set.lost" tone="warning">{{ message('changes.lost-count', { count: set.lost }) }}</StatusBadge>
    <span class="env-muted time">{{ formatTime(set.time) }}</span>
  </span>
  <span class="env-row facts">
    <KnownName v-if="set.owner" :id="set.owner" kind="user" />
    <span v-else>{{ message('changes.unknown-owner') }}</span>
    <KnownName v-if="set.conversationId" :id="set.conversationId" kind="conversation" />
    <span class="env-muted">{{ set.id }} · {{ message('changes.holds', { size: formatSize(set.heldBytes) }) }}</span>
  </span>
</template>

<style scoped>
.time { margin-left: auto; }
.facts { gap: 0.15rem 1rem; }
</style>
