<script setup lang="ts">
import { computed } from 'vue'
import type { Approval } from '../../../..'
import StatusBadge from '../common/StatusBadge.vue'
import { formatTime, t } from '../text'
import AnswerButtons from './AnswerButtons.vue'

const props = defineProps<{ approval: Approval }>()

const details = computed(() => {
  const { command, cwd, stdin, typing, paths = [], folders = [], grantable, changedBy = [] } = props.approval
  const writers = changedBy.map(({ user, name, time, paths, isPartial }) => {
    const rest = isPartial ? [t(paths.length ? 'approvals.more-files' : 'approvals.unknown-files')] : []
    return [`${user} (${name}), ${formatTime(time)}`, ...[...paths, ...rest].map((path) => `  ${path}`)].join('\n')
  })
  const all = [
    ['terminal', typing?.startedWith],
    ['screen', typing?.screen.trimEnd()],
    ['unfinished', typing?.unfinished],
    [typing ? 'keys' : 'command', command],
    ['cwd', cwd],
    ['stdin', stdin],
    ...paths.map((path) => ['path', path]),
    ...grantable ? folders.map((folder) => ['folder', folder]) : [],
    ['changed-by', writers.join('\n')],
  ]
  return all.flatMap(([label, text]) => text ? [{ label, text }] : [])
})
</script>

<template>
  <article class="env-panel env-stack">
    <header class="env-row">
      <strong>{{ t(`actions.${approval.action}`) }}</strong>
      <StatusBadge tone="primary">{{ approval.machine }}</StatusBadge>
      <span class="env-muted code">{{ approval.code }}</span>
    </header>
    <dl class="env-facts">
      <dt>{{ t('approvals.requester') }}</dt>
      <dd>{{ approval.requesterName }} <span class="env-muted">{{ approval.requester }}</span></dd>
      <dt>{{ t('approvals.tool') }}</dt>
      <dd class="env-code">{{ approval.tool }}</dd>
      <template v-if="approval.changeSet">
        <dt>{{ t(`approvals.change-set.${approval.changeSet.action}`) }}</dt>
        <dd class="env-code">{{ approval.changeSet.id }}</dd>
      </template>
      <dt>{{ t('approvals.chat') }}</dt>
      <dd>{{ approval.chat }}</dd>
      <template v-if="approval.reason">
        <dt>{{ t('approvals.reason') }}</dt>
        <dd>{{ approval.reason }}</dd>
      </template>
    </dl>
    <div v-for="({ label, text }, index) in details" :key="index">
      <div class="env-muted">{{ t(`approvals.${label}`, { id: approval.typing?.jobId ?? '' }) }}</div>
      <pre class="env-code detail">{{ text }}</pre>
    </div>
    <p v-if="approval.grantable && !approval.folders" class="env-muted">{{ t('approvals.covers-commands') }}</p>
    <AnswerButtons :approval="approval" />
  </article>
</template>

<style scoped>
.code { margin-left: auto; }
.detail { margin-top: 0.2rem; padding: 0.6rem 0.75rem; border-radius: 6px; background: var(--bg1); }
</style>
