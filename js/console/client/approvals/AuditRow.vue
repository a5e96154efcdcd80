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

const title = computed(() => {
  const { change, tool } = props.entry
  return change ? t(`audit.changes.${change}`) : lookUp(`page.audit.tools.${tool}`) ?? tool
})

const notes = computed(() => {
  const { change, requester, chat, action, cwd, approver, grant, note, rule, outcome } = props.entry
  return [
    change ? requester && t('audit.by', { requester }) : t('audit.who', { requester, chat }),
    action && action !== 'read' && action !== 'write' && t(`actions.${action}`),
    cwd && t('audit.cwd', { cwd }),
    approver && t('audit.approver', { approver }),
    grant && t('audit.grant', { grant }),
    note && t(`audit.notes.${note}`),
    rule && (lookUp(`page.audit.rules.${rule}`) ?? rule),
    outcome,
  ].filter(Boolean).join(' · ')
})
</script>

<template>
  <li>
    <div class="env-row">
      <StatusBadge v-if="entry.change" tone="info">{{ t('audit.change') }}</StatusBadge>
      <StatusBadge v-else :tone="TONES[entry.verdict]">
        {{ entry.answer ? t(`audit.answers.${entry.answer}`) : t(`audit.verdicts.${entry.verdict}`) }}
      </StatusBadge>
      <strong>{{ title }}</strong>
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
