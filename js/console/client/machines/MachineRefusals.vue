<script setup lang="ts">
// The connections that a machine's sandboxes were refused lately, each with the buttons that would allow it.
import { useIntervalFn } from '@vueuse/core'
import { ref } from 'vue'
import type { Refusal } from '../../../policy/types'
import { announce } from '../common/dialogs'
import KnownName from '../common/KnownName.vue'
import PageSection from '../common/PageSection.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { formatTime, t } from '../text'

/** A sandbox could make announcements as often as it liked. */
const POLL_INTERVAL_MS = 3000
const SCOPES = ['conversation', 'always'] as const

const props = defineProps<{ name: string }>()
const emit = defineEmits<{ saved: [] }>()

const { data, problem, refresh } = useLive([], () => call('refusals', { name: props.name }))
/** A sandbox must not be able to move another row under the pointer. */
const isPointedAt = ref(false)
useIntervalFn(() => isPointedAt.value || refresh(), POLL_INTERVAL_MS, { immediateCallback: true })

async function allow({ conversationId, entry = '' }: Refusal, scope: typeof SCOPES[number], click: MouseEvent) {
  // The second click of a double click may land on the row that has moved up into this one's place.
  if (click.detail > 1) return
  const sent = call('allowHost', { name: props.name, conversationId, host: entry, scope })
  const isAllowed = await announce(sent, t('audit.setting', { label: t(`approvals.answered.${scope}`), value: entry }))
  if (isAllowed && scope === 'always') emit('saved')
  await refresh()
  if (!data.value?.length) isPointedAt.value = false
}
</script>

<template>
  <ProblemNote v-if="problem" :problem="problem" />
  <PageSection v-if="data?.length" :title="t('network.refusals')">
    <p class="env-muted">{{ t('network.hint') }}</p>
    <ul class="env-list" @pointerenter="isPointedAt = true" @pointerleave="isPointedAt = false">
      <li v-for="refusal in data" :key="`${refusal.conversationId} ${refusal.cause} ${refusal.target}`" class="env-row">
        <div class="env-grow about">
          <div class="env-code">
            {{ refusal.entry ?? refusal.target }}
            <span v-if="refusal.address" class="env-muted">{{ refusal.address }}</span>
          </div>
          <p class="env-muted">
            {{ t(`audit.rules.egress-${refusal.cause}`) }} ·
            {{ t('network.last', { count: refusal.count, time: formatTime(refusal.time) }) }} ·
            <KnownName :id="refusal.conversationId" kind="conversation" />
          </p>
        </div>
        <el-button
          v-for="scope in refusal.entry ? SCOPES : []"
          :key="scope"
          size="small"
          @click="allow(refusal, scope, $event)"
        >
          {{ t(`approvals.${scope}`) }}
        </el-button>
      </li>
    </ul>
  </PageSection>
</template>

<style scoped>
.env-list { max-height: 20rem; overflow-y: auto; }
.about { flex-basis: 100%; }
</style>
