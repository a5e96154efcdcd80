<script setup lang="ts">
import { computed } from 'vue'
import type { Approval } from '../../../..'
import KnownName from '../common/KnownName.vue'
import StatusBadge from '../common/StatusBadge.vue'
import { formatTime, t, visible } from '../text'
import AnswerButtons from './AnswerButtons.vue'
import PreviewView from './PreviewView.vue'

const props = defineProps<{ approval: Approval }>()

const preview = computed(() => props.approval.privatePreview ?? props.approval.preview)

const title = computed(() => {
  const { action, changes } = props.approval
  return t(action === 'protected' ? `approvals.protected-${changes ? 'change' : 'read'}` : `actions.${action}`)
})

const names = computed(() => ({ id: props.approval.typing?.jobId ?? '', machine: props.approval.copy?.machine ?? '' }))

function labelled(all: (string | undefined)[][]) {
  return all.flatMap(([label, text]) => text ? [{ label, text: text.split('\n').map(visible).join('\n') }] : [])
}

/** What comes before the preview, and what comes after it. */
const details = computed(() => {
  const { command, cwd, stdin, typing, paths = [], folders = [], grantable, changedBy = [], hosts } = props.approval
  const { copy } = props.approval
  const writers = changedBy.map(({ user, name, time, paths, isPartial }) => {
    const rest = isPartial ? [t(paths.length ? 'approvals.more-files' : 'approvals.unknown-files')] : []
    return [`${user} (${name}), ${formatTime(time)}`, ...[...paths, ...rest].map((path) => `  ${path}`)].join('\n')
  })
  const ends = preview.value?.kind === 'move' ? [preview.value.from, preview.value.to] : []
  return [
    labelled([
      ['terminal', typing?.startedWith],
      ['screen', typing?.screen.trimEnd()],
      ['unfinished', typing?.unfinished],
      ['hosts', hosts?.join('\n')],
      [typing ? 'keys' : hosts ? 'for-command' : 'command', command],
      ['cwd', cwd],
      ['stdin', stdin],
      ...paths.filter((path) => !ends.includes(path)).map((path) => ['path', visible(path)]),
      ...copy ? [[`copy.${copy.direction}`, visible(copy.path)]] : [],
    ]),
    labelled([
      ...grantable ? folders.map((folder) => ['folder', visible(folder)]) : [],
      ['changed-by', writers.join('\n')],
    ]),
  ]
})
</script>

<template>
  <article class="env-panel env-stack">
    <header class="env-row">
      <strong>{{ title }}</strong>
      <StatusBadge tone="primary">{{ approval.machine }}</StatusBadge>
      <span class="env-muted code">{{ approval.code }}</span>
    </header>
    <dl class="env-facts">
      <dt>{{ t('approvals.requester') }}</dt>
      <dd><KnownName :id="approval.requester" kind="user" /></dd>
      <dt>{{ t('approvals.tool') }}</dt>
      <dd class="env-code">{{ approval.tool }}</dd>
      <template v-if="approval.changeSet">
        <dt>{{ t(`approvals.change-set.${approval.changeSet.action}`) }}</dt>
        <dd class="env-code">{{ approval.changeSet.id }}</dd>
      </template>
      <dt>{{ t('approvals.chat') }}</dt>
      <dd><KnownName :id="approval.chat" kind="chat" /></dd>
      <template v-if="approval.reason">
        <dt>{{ t('approvals.reason') }}</dt>
        <dd>{{ approval.reason }}</dd>
      </template>
    </dl>
    <template v-for="(group, place) in details" :key="place">
      <div v-for="({ label, text }, index) in group" :key="index">
        <div class="env-muted">{{ t(`approvals.${label}`, names) }}</div>
        <pre class="env-code detail">{{ text }}</pre>
      </div>
      <PreviewView v-if="preview && place === 0" :preview="preview" />
    </template>
    <p v-if="approval.grantable && !approval.folders" class="env-muted">{{ t('approvals.covers-commands') }}</p>
    <p v-if="approval.hosts" class="env-muted">{{ t('approvals.covers-hosts') }}</p>
    <AnswerButtons :approval="approval" />
  </article>
</template>

<style scoped>
.code { margin-left: auto; }
.detail { margin-top: 0.2rem; padding: 0.6rem 0.75rem; border-radius: 6px; background: var(--bg1); }
</style>
