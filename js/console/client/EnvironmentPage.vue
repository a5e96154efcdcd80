<script setup lang="ts">
import { computed, provide } from 'vue'
import { useRoute, useRouter } from 'vue-router'
import ApprovalsTab from './approvals/ApprovalsTab.vue'
import AuditTab from './audit/AuditTab.vue'
import ChangesTab from './changes/ChangesTab.vue'
import ProblemNote from './common/ProblemNote.vue'
import StatusBadge from './common/StatusBadge.vue'
import FilesTab from './files/FilesTab.vue'
import MachinesTab from './machines/MachinesTab.vue'
import NoticeList from './notices/NoticeList.vue'
import PeopleTab from './people/PeopleTab.vue'
import ScenesTab from './scenes/ScenesTab.vue'
import { call } from './server/call'
import { useLive } from './server/live'
import { OVERVIEW } from './server/overview'
import { t } from './text'

const TABS = ['machines', 'scenes', 'people', 'approvals', 'files', 'changes', 'audit']

const route = useRoute()
const router = useRouter()
const tab = computed({
  get: () => TABS.find((name) => name === route.query.tab) ?? TABS[0],
  set: (name) => router.replace({ query: name === TABS[0] ? {} : { tab: name } }),
})

const { data: overview, problem, refresh } = useLive(['machines', 'scenes'], () => call('overview', {}))
const { data: pending } = useLive(['approvals'], () => call('approvals', {}))
provide(OVERVIEW, { overview, refresh })
</script>

<template>
  <k-layout>
    <template #header>
      <span class="parent">{{ t('section') }} › </span>{{ t('title') }}
    </template>
    <div class="scroller">
      <div class="env-page env-stack">
        <ProblemNote v-if="problem" :problem="problem">
          <el-button size="small" @click="refresh">{{ t('retry') }}</el-button>
        </ProblemNote>
        <template v-if="overview">
          <el-tabs v-model="tab">
            <el-tab-pane v-for="name in TABS" :key="name" :name="name">
              <template #label>
                {{ t(`tabs.${name}`) }}
                <StatusBadge v-if="name === 'approvals' && pending?.approvals.length" tone="warning" class="count">
                  {{ pending.approvals.length }}
                </StatusBadge>
              </template>
              <div v-if="tab === name" class="env-stack pane">
                <NoticeList v-if="!['files', 'changes', 'audit'].includes(name)" />
                <MachinesTab v-if="name === 'machines'" />
                <FilesTab v-else-if="name === 'files'" />
                <ChangesTab v-else-if="name === 'changes'" />
                <ScenesTab v-else-if="name === 'scenes'" />
                <PeopleTab v-else-if="name === 'people'" />
                <AuditTab v-else-if="name === 'audit'" />
                <ApprovalsTab v-else-if="pending" v-bind="pending" />
              </div>
            </el-tab-pane>
          </el-tabs>
        </template>
        <el-skeleton v-else-if="!problem" :rows="5" animated :aria-label="t('loading')" />
      </div>
    </div>
  </k-layout>
</template>

<style scoped>
.parent { font-weight: normal; color: var(--fg2); }
.scroller { height: 100%; overflow-y: auto; }
.env-page { max-width: 72rem; margin: 0 auto; padding: 0.75rem var(--card-margin) 3rem; font-size: 0.875rem; }
.env-page :deep(.el-tabs__content) { overflow: visible; }
.pane { gap: 1.25rem; padding-top: 0.25rem; }
.count { margin-left: 0.4rem; }

/* The tabs wrap, so that none is out of sight, and each draws its own line. */
@media (max-width: 860px) {
  .env-page :deep(.el-tabs__nav) { float: none; flex-wrap: wrap; }
  .env-page :deep(.el-tabs__nav .el-tabs__item.el-tabs__item) { padding: 0 0.6rem; }
  .env-page :deep(.el-tabs__item.is-active) { border-bottom: 2px solid var(--k-color-primary); }
  .env-page :deep(.el-tabs__active-bar) { display: none; }
}
</style>
