<script setup lang="ts">
import type { Change, Plan } from '../../api'
import NoteBox from '../common/NoteBox.vue'
import PageSection from '../common/PageSection.vue'
import { labelSetting, spellSetting } from '../common/settings'
import { describeMatch, nameScene } from '../scenes/audience'
import { useOverview } from '../server/overview'
import { formatList, t } from '../text'

defineProps<{ plan: Plan }>()

const { overview, scenes } = useOverview()

function subjectOf(change: Change) {
  return t(`recipes.on.${change.on}`, { name: change.on === 'scene' ? describeMatch(change.match) : change.name })
}

const kindsOf = ({ on }: Change) => on === 'machine' ? overview.value.kinds : []
const labelOf = (change: Change) => labelSetting(change.field, kindsOf(change))
const spell = (change: Change, value: unknown) => spellSetting(change.field, value, kindsOf(change))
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
