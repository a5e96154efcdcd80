<script setup lang="ts">
// A machine's sandboxes and jobs, each with its own close or kill, and a job's output.
import { useIntervalFn } from '@vueuse/core'
import { ref } from 'vue'
import { announce, confirm } from '../common/dialogs'
import KnownName from '../common/KnownName.vue'
import { lazy } from '../common/lazy'
import PageSection from '../common/PageSection.vue'
import ProblemNote from '../common/ProblemNote.vue'
import StatusBadge from '../common/StatusBadge.vue'
import SiteLinks from '../files/SiteLinks.vue'
import OutdatedNotes from '../rebuild/OutdatedNotes.vue'
import RebuildButton from '../rebuild/RebuildButton.vue'
import RebuildState from '../rebuild/RebuildState.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { nameOf } from '../server/names'
import { showTerminal } from '../terminal/shown'
import { formatTime, t } from '../text'
import DiskUse from './DiskUse.vue'
import JobOutput from './JobOutput.vue'

const JobScreen = lazy(() => import('../terminal/JobScreen.vue'))

/** Nothing announces that a job has ended. */
const POLL_INTERVAL_MS = 3000

const props = defineProps<{ name: string }>()

const { data, problem, refresh } = useLive(['machines'], () => call('activity', { name: props.name }))
useIntervalFn(refresh, POLL_INTERVAL_MS)

const keyOf = (job: { conversationId: string, id: string }) => `${job.conversationId}/${job.id}`
/** The key of the job whose output is shown. */
const watched = ref<string>()

async function closeSandbox(conversationId: string) {
  if (!await confirm('close-sandbox', { conversationId: nameOf('conversation', conversationId) })) return
  await announce(call('close', { name: props.name, conversationId }), t('activity.sandbox-closed'))
}

async function kill(conversationId: string, id: string) {
  if (!await confirm('kill-job', { id })) return
  await announce(call('killJob', { name: props.name, conversationId, id }), t('activity.job-killed'))
  await refresh()
}
</script>

<template>
  <ProblemNote v-if="problem" :problem="problem" />
  <PageSection v-if="data?.sandboxes.length" :title="t('activity.sandboxes')">
    <OutdatedNotes :name="name" :sandboxes="data.sandboxes" />
    <ul class="env-list">
      <li
        v-for="({ conversationId, state, lastUsedAt, diskBytes, isOverQuota }, index) in data.sandboxes"
        :key="conversationId"
        class="env-row"
      >
        <div class="whole">
          <KnownName :id="conversationId" kind="conversation" />
          <div class="env-row env-muted">
            <StatusBadge :tone="state === 'running' ? 'success' : 'info'">{{ t(`activity.${state}`) }}</StatusBadge>
            <RebuildState :sandbox="data.sandboxes[index]" />
            {{ t('activity.last-used', { time: formatTime(lastUsedAt) }) }}
            <DiskUse :bytes="diskBytes" :is-over="isOverQuota" />
          </div>
        </div>
        <SiteLinks :name="name" :conversation-id="conversationId" size="small" />
        <el-button size="small" @click="showTerminal({ name, conversationId })">{{ t('terminal.open') }}</el-button>
        <RebuildButton :name="name" :sandbox="data.sandboxes[index]" />
        <el-button size="small" @click="closeSandbox(conversationId)">{{ t('activity.close-sandbox') }}</el-button>
      </li>
    </ul>
  </PageSection>
  <PageSection v-if="data?.jobs.length" :title="t('activity.jobs')">
    <ul class="env-list" :class="{ tall: watched }">
      <li v-for="job in data.jobs" :key="keyOf(job)" class="env-row">
        <div class="whole">
          <div class="env-code">{{ job.command }}</div>
          <div class="env-row env-muted">
            <StatusBadge :tone="job.state === 'running' ? 'success' : 'info'">
              {{ t(`activity.${job.state}`, { status: job.exitCode ?? job.signal ?? '' }) }}
            </StatusBadge>
            <StatusBadge v-if="job.released" tone="warning">{{ t('activity.released') }}</StatusBadge>
            {{ formatTime(job.startedAt) }} <KnownName :id="job.conversationId" kind="conversation" />
          </div>
        </div>
        <el-button size="small" @click="watched = watched === keyOf(job) ? undefined : keyOf(job)">
          {{ watched === keyOf(job) ? t('activity.hide-output') : t('activity.output') }}
        </el-button>
        <el-button v-if="job.state === 'running'" size="small" @click="kill(job.conversationId, job.id)">
          {{ t('activity.kill') }}
        </el-button>
        <template v-if="watched === keyOf(job)">
          <JobScreen v-if="job.tty" :job="{ name, conversationId: job.conversationId, id: job.id }" :size="job.tty" />
          <JobOutput v-else :job="{ name, conversationId: job.conversationId, id: job.id }" />
        </template>
      </li>
    </ul>
  </PageSection>
</template>

<style scoped>
.whole { flex: 0 0 100%; min-width: 0; }
.env-list { max-height: 20rem; overflow-y: auto; }
.env-list.tall { max-height: 32rem; }
</style>
