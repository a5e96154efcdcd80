<script setup lang="ts">
import { computed } from 'vue'
import type { Change, Plan } from '../../api'
import NoteBox from '../common/NoteBox.vue'
import OfferBox from '../common/OfferBox.vue'
import PageSection from '../common/PageSection.vue'
import { labelSetting, spellSetting } from '../common/settings'
import PlaceReach from '../people/PlaceReach.vue'
import { describeMatch, nameScene } from '../scenes/audience'
import { nameOf } from '../server/names'
import { useOverview } from '../server/overview'
import { formatList, t } from '../text'

const DAY_MS = 86_400_000

const props = defineProps<{ plan: Plan, isLocked: boolean }>()
const closesDirect = defineModel<boolean | undefined>('closesDirect', { required: true })

const { overview, scenes } = useOverview()

function subjectOf(change: Change) {
  if (change.on !== 'account') {
    return t(`recipes.on.${change.on}`, { name: change.on === 'scene' ? describeMatch(change.match) : change.name })
  }
  const { holder: { kind }, name } = change
  return t(`audit.subjects.${kind}`, { name: nameOf(kind, name) })
}

const isDirectOpen = computed(() => props.plan.direct?.some(({ machines }) => machines.length > 0))
const others = computed(() => formatList(props.plan.others.map(({ kind, names: [id] }) => nameOf(kind, id))))

const expiryDays = computed(() => {
  const expiry = props.plan.changes.find(({ field }) => field === 'expireAfterMs')
  return expiry && Number(expiry.to) / DAY_MS
})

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
    <NoteBox v-if="plan.workspace?.root" tone="info">
      {{ t(`recipes.lands-${plan.workspace.isPerConversation ? 'below' : 'in'}`, { root: plan.workspace.root }) }}
    </NoteBox>
    <NoteBox v-if="expiryDays" tone="warning">{{ t('recipes.expires', { days: expiryDays }) }}</NoteBox>
    <NoteBox v-if="plan.others.length > 0" tone="info">{{ t('recipes.others', { others }) }}</NoteBox>
    <NoteBox v-if="plan.exceptions.length > 0" tone="warning">
      {{ t('recipes.exceptions', { scenes: formatList(plan.exceptions.map((id) => nameScene(scenes, id))) }) }}
    </NoteBox>
  </PageSection>
  <PageSection v-if="plan.direct" :title="t('recipes.direct')" :hint="t('recipes.direct-hint')">
    <div v-for="place in plan.direct" :key="place.platform" class="env-panel env-stack">
      <strong v-if="place.platform">{{ t('scenes.when.platform', { value: place.platform }) }}</strong>
      <PlaceReach :place="place" />
    </div>
    <OfferBox
      v-if="isDirectOpen || closesDirect"
      :model-value="closesDirect"
      :label="t('recipes.close-direct')"
      :hint="t('recipes.close-direct-hint')"
      @update:model-value="isLocked || (closesDirect = $event)"
    />
  </PageSection>
</template>

<style scoped>
del { color: var(--fg2); text-decoration: none; }
ins { font-weight: 600; text-decoration: none; }
</style>
