<script setup lang="ts">
// The terminals that run on a machine, also those that nobody is looking at.
import { useIntervalFn } from '@vueuse/core'
import { watch } from 'vue'
import KnownName from '../common/KnownName.vue'
import PageSection from '../common/PageSection.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { formatTime, t } from '../text'
import { closeTerminal } from './close'
import { shownTerminal, showTerminal } from './shown'

/** Nothing announces that a shell has ended. */
const POLL_INTERVAL_MS = 10_000

const props = defineProps<{ name: string }>()

const { data, refresh } = useLive(['machines'], () => call('terminals', { name: props.name }))
useIntervalFn(refresh, POLL_INTERVAL_MS)
watch(shownTerminal, refresh)
</script>

<template>
  <PageSection v-if="data?.length" :title="t('terminal.running')">
    <ul class="env-list">
      <li v-for="{ conversationId, endsAt } in data" :key="conversationId ?? ''" class="env-row">
        <div class="env-grow">
          <KnownName v-if="conversationId" :id="conversationId" kind="conversation" />
          <p class="env-muted">{{ t('terminal.ends-at', { time: formatTime(endsAt) }) }}</p>
        </div>
        <el-button size="small" @click="showTerminal({ name, conversationId })">{{ t('terminal.resume') }}</el-button>
        <el-button size="small" @click="closeTerminal({ name, conversationId }).then(refresh)">
          {{ t('terminal.end') }}
        </el-button>
      </li>
    </ul>
  </PageSection>
</template>
