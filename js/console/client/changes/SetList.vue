<script setup lang="ts">
import { computed, ref, shallowRef, watch } from 'vue'
import type { SetRow, Site } from '../../files/api'
import EmptyState from '../common/EmptyState.vue'
import NoteBox from '../common/NoteBox.vue'
import PageBar from '../common/PageBar.vue'
import { createAccess } from '../files/access'
import { useLatest } from '../server/latest'
import LoadProblem from '../files/LoadProblem.vue'
import { showPath } from '../files/paths'
import { call } from '../server/call'
import { formatSize, t } from '../text'
import SetDrawer from './SetDrawer.vue'
import SetFacts from './SetFacts.vue'

const PAGE_SIZE = 20

const props = defineProps<{ site: Site, hasUndo: boolean }>()

const access = createAccess(props.site)
const page = ref(1)
const sets = useLatest((signal) => (
  call('changeSets', { ...props.site, offset: (page.value - 1) * PAGE_SIZE, limit: PAGE_SIZE }, { signal })
))
watch(page, sets.load, { immediate: true })

const keyOf = ({ id, conversationId }: SetRow) => `${id}@${conversationId}`
const chosen = shallowRef<SetRow>()
/** It stays open when its set has left the page. */
const opened = computed(() => chosen.value
  && (sets.data?.sets.find((set) => keyOf(set) === keyOf(chosen.value as SetRow)) ?? chosen.value))
</script>

<template>
  <NoteBox v-if="!hasUndo" tone="info">{{ t('changes.off') }}</NoteBox>
  <LoadProblem v-if="sets.problem" :problem="sets.problem" :access="access" @retry="sets.load" />
  <el-skeleton v-else-if="!sets.data" :rows="4" animated :aria-label="t('loading')" />
  <template v-else>
    <div class="env-row">
      <span class="env-grow">{{ t('changes.held', { size: formatSize(sets.data.heldBytes) }) }}</span>
      <el-button @click="sets.load">{{ t('files.refresh') }}</el-button>
    </div>
    <EmptyState v-if="!sets.data.total" :title="t('changes.empty')" :hint="t('changes.empty-hint')" />
    <button
      v-for="set in sets.data.sets"
      :key="keyOf(set)"
      type="button"
      class="env-panel env-stack set"
      @click="chosen = set"
    >
      <SetFacts :set="set" />
      <span class="env-code env-muted paths">{{ set.paths.map(showPath).join(', ') }}</span>
    </button>
    <PageBar v-model="page" :total="sets.data.total" :size="PAGE_SIZE" />
  </template>
  <SetDrawer
    v-if="opened"
    :name="site.name"
    :set="opened"
    :has-undo="hasUndo"
    @changed="sets.load"
    @close="chosen = undefined"
  />
</template>

<style scoped>
.set { align-items: stretch; gap: 0.35rem; padding: 0.75rem 1rem; }
.paths { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
</style>
