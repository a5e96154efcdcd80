<script setup lang="ts">
import { useStorage } from '@koishijs/client'
import { useIntervalFn } from '@vueuse/core'
import { computed, ref } from 'vue'
import ChoiceBar from '../common/ChoiceBar.vue'
import EmptyState from '../common/EmptyState.vue'
import NoteBox from '../common/NoteBox.vue'
import { useOverview } from '../server/overview'
import { shownTerminal } from '../terminal/shown'
import TerminalDrawer from '../terminal/TerminalDrawer.vue'
import { t } from '../text'
import AddMachine from './AddMachine.vue'
import { arrange, type Arrangement } from './arrange'
import MachineCard from './MachineCard.vue'
import MachineDrawer from './MachineDrawer.vue'

/** Disks are measured only when the page asks. */
const REFRESH_INTERVAL_MS = 60_000

const { overview, machines, allowedAnywhere, refreshOverview } = useOverview()
useIntervalFn(refreshOverview, REFRESH_INTERVAL_MS)
const arrangement = useStorage<Arrangement>('chatluna-environment', 1, () => (
  { view: 'cards', sort: 'name', isGrouped: false }
))
const search = ref('')
const isAdding = ref(false)
const openName = ref<string>()

const groups = computed(() => arrange(overview.value, search.value, arrangement.value))
</script>

<template>
  <div class="env-row">
    <el-input
      v-model="search"
      class="search"
      clearable
      :placeholder="t('machines.search')"
      :aria-label="t('machines.search')"
    />
    <el-button class="add" type="primary" @click="isAdding = true">{{ t('add') }}</el-button>
    <div class="env-row options">
      <el-checkbox v-model="arrangement.isGrouped">{{ t('machines.group') }}</el-checkbox>
      <ChoiceBar
        v-model="arrangement.sort"
        :label="t('machines.sort')"
        :values="['name', 'conversations']"
        messages="machines.sorts"
      />
      <ChoiceBar
        v-model="arrangement.view"
        :label="t('machines.view')"
        :values="['cards', 'list']"
        messages="machines.views"
      />
    </div>
  </div>

  <NoteBox v-for="({ name, id }, index) in overview.testLeftovers" :key="index" tone="warning">
    {{ id ? t('test.left', { name, id }) : t('test.cleaning-up', { name }) }}
  </NoteBox>
  <EmptyState v-if="machines.length === 0" :title="t('machines.empty')" :hint="t('machines.empty-hint')" />
  <EmptyState v-else-if="groups.length === 0" :title="t('machines.no-match')" :hint="t('machines.no-match-hint')" />
  <section v-for="group in groups" :key="group.kind ?? ''" class="env-stack">
    <h2 v-if="group.kind" class="env-heading">
      {{ t(`kinds.${group.kind}.name`) }} <span class="env-muted">{{ group.machines.length }}</span>
    </h2>
    <div :class="arrangement.view === 'cards' ? 'env-grid' : 'rows'">
      <MachineCard
        v-for="machine in group.machines"
        :key="machine.name"
        :machine="machine"
        :is-allowed="allowedAnywhere.has(machine.name)"
        :is-row="arrangement.view === 'list'"
        @click="openName = machine.name"
      />
    </div>
  </section>

  <AddMachine v-if="isAdding" :kinds="overview.kinds" @close="isAdding = false" />
  <MachineDrawer v-if="openName" :name="openName" @close="openName = undefined" />
  <TerminalDrawer v-if="shownTerminal" v-bind="shownTerminal" @close="shownTerminal = null" />
</template>

<style scoped>
.search { flex: 1 1 10rem; max-width: 18rem; }
.options { margin-left: auto; gap: 0.5rem 0.75rem; }

.options :deep(.el-radio-button) {
  --el-radio-button-checked-bg-color: var(--k-color-primary-fade);
  --el-radio-button-checked-text-color: var(--k-text-active);
}

.rows { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.375rem; }

@media (max-width: 768px) {
  .search { max-width: none; }
  .options { flex-basis: 100%; justify-content: space-between; gap: 0.25rem; }
  .options :deep(:is(.el-radio-button__inner, .el-checkbox__label)) { padding-inline: 0.4rem; font-size: 0.75rem; }
}
</style>
