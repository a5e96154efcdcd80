<script setup lang="ts">
import { computed, ref, shallowRef, watch } from 'vue'
import type { Holder } from '../../people-api'
import PageSection from '../common/PageSection.vue'
import ProblemNote from '../common/ProblemNote.vue'
import StatusBadge from '../common/StatusBadge.vue'
import ApproverDrawer from '../notices/ApproverDrawer.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { useOverview } from '../server/overview'
import { t } from '../text'
import GiveDrawer from './GiveDrawer.vue'
import HolderList from './HolderList.vue'
import RemoveDrawer from './RemoveDrawer.vue'
import StrangerView from './StrangerView.vue'

const { machines, allowedAnywhere } = useOverview()
const { data, problem, refresh } = useLive(['scenes'], async () => {
  const [people, reach] = await Promise.all([call('people', {}), call('strangers', {})])
  return { ...people, reach }
})
// The part `machines` also changes with every call, and only a machine's settings matter here.
watch(computed(() => machines.value.map(({ revision }) => revision).join()), refresh)

const isNaming = ref(false)
const giving = ref<string>()
const removing = shallowRef<{ holder: Holder, machine?: string, needed: number }>()
</script>

<template>
  <ProblemNote v-if="problem" :problem="problem">
    <el-button size="small" @click="refresh">{{ t('retry') }}</el-button>
  </ProblemNote>
  <el-skeleton v-else-if="!data" :rows="5" animated />
  <div v-else class="env-stack loose">
    <PageSection
      :title="t('people.approvers')"
      :hint="t('people.approvers-hint', { authority: data.approvers.authority })"
    >
      <template #action>
        <el-button type="primary" @click="isNaming = true">{{ t('people.add-approver') }}</el-button>
      </template>
      <div class="env-panel env-stack">
        <HolderList
          :holders="data.approvers"
          :self="data.self"
          @remove="removing = { holder: $event, needed: data.approvers.authority }"
        />
      </div>
    </PageSection>
    <PageSection :title="t('people.machines')" :hint="t('people.machines-hint')">
      <section
        v-for="machine in data.machines"
        :key="machine.name"
        class="env-panel env-stack"
        :aria-label="machine.name"
      >
        <header class="env-row">
          <strong>{{ machine.name }}</strong>
          <span class="env-muted">{{ t('people.needs', { authority: machine.authority }) }}</span>
          <StatusBadge v-if="!allowedAnywhere.has(machine.name)" tone="info">{{ t('people.in-no-scene') }}</StatusBadge>
          <el-button
            size="small"
            class="add"
            :aria-label="t('people.give', { name: machine.name })"
            @click="giving = machine.name"
          >
            {{ t('add') }}
          </el-button>
        </header>
        <HolderList
          :holders="machine"
          :machine="machine.name"
          :self="data.self"
          @remove="removing = { holder: $event, machine: machine.name, needed: machine.authority }"
        />
      </section>
    </PageSection>
    <StrangerView :reach="data.reach" />
  </div>
  <ApproverDrawer v-if="isNaming" @close="isNaming = false" />
  <GiveDrawer v-if="giving" :machine="giving" @close="giving = undefined" />
  <RemoveDrawer v-if="removing" v-bind="removing" @close="removing = undefined" />
</template>

<style scoped>
.add { margin-left: auto; }
</style>
