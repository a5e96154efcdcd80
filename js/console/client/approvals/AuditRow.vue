<script setup lang="ts">
import { computed } from 'vue'
import type { AuditEntry } from '../../../..'
import StatusBadge from '../common/StatusBadge.vue'
import { useOverview } from '../server/overview'
import { formatTime, lookUp, t } from '../text'
import { describeChange, nameActor, spellOutcome, titleOf } from './audit'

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

const { overview, machines, kindNamed } = useOverview()

const lines = computed(() => {
  const { entry } = props
  const kind = /^kind: (?:∅ → )?"(\w+)"/m.exec(entry.detail)?.[1]
    ?? machines.value.find(({ name }) => name === entry.machine)?.kind
  return entry.change && describeChange(entry, [...kind ? [kindNamed(kind)] : [], ...overview.value.kinds])
})

const notes = computed(() => {
  const { change, requester, chat, action, cwd, approver, reason, grant, note, rule } = props.entry
  const by = requester ? t('audit.by', { requester: nameActor(requester) }) : t('audit.automatic')
  return [
    change ? by : t('audit.who', { requester, chat }),
    action && action !== 'read' && action !== 'write' && t(`actions.${action}`),
    props.entry.conversationId && t('audit.conversation', { id: props.entry.conversationId }),
    cwd && t('audit.cwd', { cwd }),
    approver && t('audit.approver', { approver: nameActor(approver) }),
    reason && t('audit.reason', { reason }),
    grant && t('audit.grant', { grant }),
    note && t(`audit.notes.${note}`),
    rule && (lookUp(`page.audit.rules.${rule}`) ?? rule),
    spellOutcome(props.entry),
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
      <strong>{{ titleOf(entry) }}</strong>
      <span>{{ entry.machine }}</span>
      <time class="env-muted">{{ formatTime(entry.time) }}</time>
    </div>
    <p v-if="entry.detail && lines" class="detail">{{ lines.join('\n') }}</p>
    <pre v-else-if="entry.detail" class="env-code detail">{{ entry.detail }}</pre>
    <p class="env-muted">{{ notes }}</p>
  </li>
</template>

<style scoped>
time { margin-left: auto; }
li > .detail { max-height: 12rem; margin: 0.25rem 0; overflow-y: auto; white-space: pre-wrap; }
</style>
