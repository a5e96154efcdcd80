<script setup lang="ts">
import { computed, ref, watch } from 'vue'
import EmptyState from '../common/EmptyState.vue'
import MachineSelect from '../common/MachineSelect.vue'
import PageSection from '../common/PageSection.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { t } from '../text'
import AuditRow from './AuditRow.vue'

const PAGE_SIZE = 50

const machine = ref<string>()
/** The id that each page after the first starts below. */
const starts = ref<number[]>([])

// One entry more than is shown tells whether there is an older page.
const query = computed(() => (
  { before: starts.value.at(-1), limit: PAGE_SIZE + 1, machine: machine.value || undefined }
))
const { data, problem, refresh } = useLive(['audit'], () => call('audit', query.value))
watch(machine, () => starts.value = [])
watch(query, refresh)
</script>

<template>
  <PageSection :title="t('audit.title')" :hint="t('audit.hint')">
    <template #action>
      <MachineSelect
        v-model="machine"
        class="filter"
        clearable
        :placeholder="t('audit.all')"
        :aria-label="t('audit.all')"
      />
    </template>
    <ProblemNote v-if="problem" :problem="problem" />
    <el-skeleton v-else-if="!data" :rows="4" animated />
    <EmptyState v-else-if="data.length === 0" :title="t('audit.empty')" :hint="t('audit.empty-hint')" />
    <ul v-else class="env-list">
      <AuditRow v-for="entry in data.slice(0, PAGE_SIZE)" :key="entry.id" :entry="entry" />
    </ul>
    <div class="env-row">
      <el-button v-if="starts.length > 0" @click="starts.pop()">{{ t('audit.newer') }}</el-button>
      <el-button v-if="data && data.length > PAGE_SIZE" @click="starts.push(data[PAGE_SIZE - 1].id)">
        {{ t('audit.older') }}
      </el-button>
    </div>
  </PageSection>
</template>

<style scoped>
.filter { width: 11rem; }
</style>
