<script setup lang="ts">
// The difference between two texts. It is found here, since that can take seconds that the bot cannot spare.
import { structuredPatch } from 'diff'
import { computed } from 'vue'
import type { DiffLine } from '../../../..'
import { t } from '../text'
import DiffView from './DiffView.vue'
import NoteBox from './NoteBox.vue'

const MAX_ROWS = 2000
const MAX_LINE_CHARS = 2000
const TIMEOUT_MS = 2000

const props = defineProps<{ before: string, after: string }>()

const lineEndOf = (text: string) => /\r\n|\r|\n/.exec(text)?.[0]
const withLf = (text: string) => text.replace(/\r\n?/g, '\n').replace(/(?<=[^\n])$/, '\n')

const diff = computed(() => {
  const { before, after } = props
  const patch = structuredPatch('', '', withLf(before), withLf(after), '', '', { context: 3, timeout: TIMEOUT_MS })
  return patch?.hunks.flatMap(({ oldStart, newStart, lines }) => lines.flatMap((row): DiffLine[] => {
    const sign = row[0]
    if (sign !== '+' && sign !== '-' && sign !== ' ') return []
    const line = sign === '+' ? newStart : oldStart
    if (sign !== '+') oldStart++
    if (sign !== '-') newStart++
    return [{ sign, line, text: row.length > MAX_LINE_CHARS ? `${row.slice(1, MAX_LINE_CHARS)}…` : row.slice(1) }]
  }))
})

/** What the rows cannot show. */
const remarks = computed(() => {
  const { before, after } = props
  const [old, now] = [before, after].map(lineEndOf)
  return [
    before === after && t('diff.same-text'),
    old && now && old !== now && t('diff.line-ends'),
    before && after && /[\r\n]$/.test(before) !== /[\r\n]$/.test(after) && t('diff.last-line-end'),
    diff.value && diff.value.length > MAX_ROWS && t('diff.cut', { count: MAX_ROWS }),
  ].filter(Boolean)
})
</script>

<template>
  <div class="env-stack">
    <NoteBox v-if="!diff" tone="info">{{ t('diff.too-different') }}</NoteBox>
    <DiffView v-else-if="diff.length" :diff="diff.slice(0, MAX_ROWS)" />
    <p v-for="(remark, index) in remarks" :key="index" class="env-muted">{{ remark }}</p>
  </div>
</template>
