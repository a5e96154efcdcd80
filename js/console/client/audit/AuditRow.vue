<script setup lang="ts">
import { computed } from 'vue'
import type { AuditRow } from '../../api'
import KnownName from '../common/KnownName.vue'
import ReasonText from '../common/ReasonText.vue'
import StatusBadge from '../common/StatusBadge.vue'
import { nameOf } from '../server/names'
import { useOverview } from '../server/overview'
import { formatTime, t } from '../text'
import { describeEntry, listNotes, nameDeed, spellResult, spellVerdict } from './wording'

const TONES = {
  allowed: 'success',
  approved: 'primary',
  granted: 'primary',
  refused: 'danger',
  denied: 'danger',
  expired: 'warning',
  cancelled: 'info',
} as const

const props = defineProps<{ entry: AuditRow }>()

const { overview } = useOverview()
const about = computed(() => describeEntry(props.entry, overview.value))
const hasFailed = computed(() => ['failed', 'incomplete'].includes(props.entry.result?.kind ?? ''))

const notes = computed(() => {
  const { entry, entry: { approver } } = props
  return [
    approver && t('audit.approver', { approver: nameOf('user', approver) }),
    ...listNotes(entry),
    !hasFailed.value && spellResult(entry),
  ].filter(Boolean).join(' · ')
})
</script>

<template>
  <li :data-id="entry.id">
    <div class="env-row">
      <StatusBadge :tone="entry.change ? 'info' : TONES[entry.verdict]">{{ spellVerdict(entry) }}</StatusBadge>
      <strong>{{ nameDeed(entry.deed) }}</strong>
      <span>{{ entry.machine }}</span>
      <time class="env-muted">{{ formatTime(entry.time) }}</time>
    </div>
    <p v-if="about.lines.length > 0" class="detail">{{ about.lines.join('\n') }}</p>
    <pre v-if="about.code" class="env-code detail">{{ about.code }}</pre>
    <p class="env-muted">
      <template v-if="entry.requester">{{ t('audit.by') }}<KnownName :id="entry.requester" kind="user" /></template>
      <template v-else>{{ t(entry.change ? 'audit.automatic' : 'audit.nobody') }}</template>
      <template v-if="entry.chat"> · <KnownName :id="entry.chat" kind="chat" /></template>
    </p>
    <p v-if="notes" class="env-muted">{{ notes }}</p>
    <div v-if="hasFailed" class="env-muted">
      <ReasonText :cause="{ reason: '', message: entry.outcome ?? '' }" :explanation="spellResult(entry)" />
    </div>
  </li>
</template>

<style scoped>
time { margin-left: auto; }
li > .detail { max-height: 12rem; margin: 0.25rem 0; overflow-y: auto; white-space: pre-wrap; }
</style>
