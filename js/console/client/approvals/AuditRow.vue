<script setup lang="ts">
import { computed } from 'vue'
import type { AuditEntry } from '../../../..'
import StatusBadge from '../common/StatusBadge.vue'
import { formatTime, lookUp, t } from '../text'

const TONES = {
  allowed: 'success',
  approved: 'primary',
  granted: 'primary',
  refused: 'danger',
  denied: 'danger',
  expired: 'warning',
  cancelled: 'info',
} as const

const props = defineProps<{ entry: AuditEntry }>()

const notes = computed(() => {
  const { requester, chat, approver, rule, outcome } = props.entry
  return [
    t('audit.who', { requester, chat }),
    approver && t('audit.approver', { approver }),
    rule && (lookUp(`page.audit.rules.${rule}`) ?? rule),
    outcome,
  ].filter(Boolean).join(' · ')
})
</script>

<template>
  <li>
    <div class="env-row">
      <StatusBadge :tone="TONES[entry.verdict]">{{ t(`audit.verdicts.${entry.verdict}`) }}</StatusBadge>
      <strong>{{ entry.action ? t(`actions.${entry.action}`) : entry.tool }}</strong>
      <span>{{ entry.machine }}</span>
      <time class="env-muted">{{ formatTime(entry.time) }}</time>
    </div>
    <pre v-if="entry.detail" class="env-code">{{ entry.detail }}</pre>
    <p class="env-muted">{{ notes }}</p>
  </li>
</template>

<style scoped>
time { margin-left: auto; }
pre.env-code { max-height: 8rem; margin: 0.25rem 0; overflow-y: auto; }
</style>
