<script setup lang="ts">
// A job's output as it is printed, as plain text. It follows the end unless the operator has scrolled away.
import { computed, nextTick, onScopeDispose, ref, shallowRef } from 'vue'
import type { Endpoints, Problem } from '../../api'
import ProblemNote from '../common/ProblemNote.vue'
import { openStream } from '../server/stream'
import { t } from '../text'

const KEPT_CHARACTERS = 50_000
/** Reading no faster than this keeps the page responsive while a job floods. */
const PAUSE_MS = 30
const END_MARGIN_PX = 24
/* eslint-disable no-control-regex -- control characters are the subject here */
const CONTROLS = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*|[ -/]*[0-~])|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]/g
/* eslint-enable no-control-regex */

const props = defineProps<{ job: Endpoints['jobOutput'] }>()

const view = ref<HTMLElement>()
const output = ref('')
const isCut = ref(false)
const hasEnded = ref(false)
const problem = shallowRef<Problem>()
/** Without colour codes, and with only the last drawing of each line. */
const text = computed(() => output.value.replace(CONTROLS, '').split('\n')
  .map((line) => line.split('\r').filter(Boolean).at(-1)).join('\n'))

async function append(more: string) {
  const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = view.value ?? {}
  isCut.value ||= output.value.length + more.length > KEPT_CHARACTERS
  output.value = (output.value + more).slice(-KEPT_CHARACTERS)
  await nextTick()
  if (scrollHeight - scrollTop - clientHeight < END_MARGIN_PX) view.value?.scrollTo(0, view.value.scrollHeight)
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS))
}

const reader = openStream('jobOutput', props.job).readable.getReader()
// A stream that has failed refuses the cancel with the error that is shown already.
onScopeDispose(() => reader.cancel().catch(() => {}))

async function follow() {
  const decoder = new TextDecoder()
  for (let next; !(next = await reader.read()).done;) await append(decoder.decode(next.value, { stream: true }))
  hasEnded.value = true
}

follow().catch((error) => problem.value = error)
</script>

<template>
  <div class="env-stack job-output">
    <p v-if="isCut" class="env-muted">{{ t('activity.output-cut') }}</p>
    <pre v-if="text" ref="view" class="env-code" role="log" tabindex="0">{{ text }}</pre>
    <ProblemNote v-if="problem" :problem="problem" />
    <p v-else-if="hasEnded" class="env-muted">{{ t('activity.output-ended') }}</p>
    <p v-else-if="!text" class="env-muted">{{ t('activity.no-output') }}</p>
  </div>
</template>

<style scoped>
.job-output { flex-basis: 100%; gap: 0.4rem; }
pre { max-height: 16rem; overflow-y: auto; padding: 0.6rem 0.75rem; border-radius: 6px; background: var(--bg1); }
</style>
