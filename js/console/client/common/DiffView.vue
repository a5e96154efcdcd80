<script setup lang="ts">
// Changed lines, with their old and new numbers. It never scrolls: a part out of sight would be approved unseen.
import { computed } from 'vue'
import type { DiffLine } from '../../../..'
import { visible } from '../text'

const props = defineProps<{ diff: DiffLine[] }>()

const TONES = { '-': 'removed', '+': 'added', ' ': '' }

const rows = computed(() => {
  let growth = 0
  let nextOld = Infinity
  return props.diff.map(({ sign, line, text }) => {
    const old = sign === '+' ? line - growth : line
    const followsGap = old > nextOld
    const numbers = [sign === '+' ? '' : old, sign === '-' ? '' : old + growth]
    nextOld = sign === '+' ? old : old + 1
    growth += { '-': -1, '+': 1, ' ': 0 }[sign]
    return { sign, text: visible(text), numbers, followsGap }
  })
})
</script>

<template>
  <div class="env-code diff">
    <div v-for="(row, at) in rows" :key="at" class="row" :class="[TONES[row.sign], { gap: row.followsGap }]">
      <span v-for="(number, side) in row.numbers" :key="side" class="number">{{ number }}</span>
      <span class="sign">{{ row.sign }}</span>
      <span class="text">{{ row.text }}</span>
    </div>
  </div>
</template>

<style scoped>
.diff {
  display: grid;
  grid-template-columns: auto auto auto minmax(0, 1fr);
  column-gap: 0.6rem;
  padding-block: 0.5rem;
  border-radius: 6px;
  line-height: 1.55;
  tab-size: 4;
  background: var(--bg1);
}

.row { display: grid; grid-column: 1 / -1; grid-template-columns: subgrid; padding-inline: 0.6rem; }
.gap { margin-top: 0.4rem; padding-top: 0.4rem; border-top: 1px dashed var(--k-color-border); }
.number { color: var(--fg2); text-align: right; white-space: nowrap; }
.number, .sign { user-select: none; }
.removed { background: var(--k-color-danger-fade) padding-box; }
.added { background: var(--k-color-success-fade) padding-box; }
</style>
