<script setup lang="ts">
import type { Change, Plan } from '../../api'
import NoteBox from '../common/NoteBox.vue'
import PageSection from '../common/PageSection.vue'
import { describeMatch, MODE_FIELDS, nameScene } from '../scenes/audience'
import { useOverview } from '../server/overview'
import { formatList, t } from '../text'

defineProps<{ plan: Plan }>()

const { scenes } = useOverview()

function subjectOf(change: Change) {
  return t(`recipes.on.${change.on}`, { name: change.on === 'scene' ? describeMatch(change.match) : change.name })
}

function labelOf({ on, field }: Change) {
  return t(on === 'machine' ? `fields.${field}.label` : `settings.${field}`)
}

function spell({ field }: Change, value: unknown) {
  if (value === undefined) return t('recipes.unset')
  if (typeof value === 'boolean') return t(value ? 'on' : 'off')
  if (Array.isArray(value)) return formatList(value.map((item) => field === 'mounts' ? item.source : item))
  return MODE_FIELDS.some((mode) => mode === field) ? t(`modes.${value}`) : String(value)
}
</script>

<template>
  <PageSection :title="t('recipes.changes')">
    <p v-if="plan.changes.length === 0" class="env-muted">{{ t('recipes.no-changes') }}</p>
    <ul v-else class="env-list">
      <li v-for="(change, index) in plan.changes" :key="index">
        <div class="env-muted">{{ subjectOf(change) }} · {{ labelOf(change) }}</div>
        <del>{{ spell(change, change.from) }}</del> → <ins>{{ spell(change, change.to) }}</ins>
      </li>
    </ul>
    <NoteBox v-if="plan.exceptions.length > 0" tone="warning">
      {{ t('recipes.exceptions', { scenes: formatList(plan.exceptions.map((id) => nameScene(scenes, id))) }) }}
    </NoteBox>
  </PageSection>
</template>

<style scoped>
del { color: var(--fg2); text-decoration: none; }
ins { font-weight: 600; text-decoration: none; }
</style>
