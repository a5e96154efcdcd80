<script setup lang="ts">
// The screen of a job that runs in a terminal, live. It takes no keys, and answers no query.
import { onMounted, onScopeDispose, ref, shallowRef, useTemplateRef, watch } from 'vue'
import type { TerminalSize } from '../../../..'
import type { Endpoints, Problem } from '../../api'
import ProblemNote from '../common/ProblemNote.vue'
import { openStream } from '../server/stream'
import { t } from '../text'
import { draw, useScreen } from './screen'

/** A sandbox can claim any size. */
const LARGEST = { columns: 300, rows: 100 }

const props = defineProps<{ job: Endpoints['jobOutput'], size: TerminalSize }>()

const view = useTemplateRef('view')
const hasEnded = ref(false)
const problem = shallowRef<Problem>()

const screen = useScreen({ disableStdin: true, fontSize: 11 })
screen.attachCustomKeyEventHandler(() => false)
watch(() => props.size, ({ columns, rows }) => {
  screen.resize(Math.min(columns, LARGEST.columns), Math.min(rows, LARGEST.rows))
}, { immediate: true })
onMounted(() => view.value && screen.open(view.value))

const reader = openStream('jobOutput', props.job).readable.getReader()
// A stream that has failed refuses the cancel with the error that is shown already.
onScopeDispose(() => reader.cancel().catch(() => {}))

async function follow() {
  for (let next; !(next = await reader.read()).done;) await draw(screen, next.value)
  hasEnded.value = true
}

follow().catch((error) => problem.value = error)
</script>

<template>
  <div class="env-stack job-screen">
    <div class="env-screen" role="log" aria-live="off"><div ref="view" /></div>
    <ProblemNote v-if="problem" :problem="problem" />
    <p v-else-if="hasEnded" class="env-muted">{{ t('activity.output-ended') }}</p>
  </div>
</template>

<style scoped>
.job-screen { flex-basis: 100%; gap: 0.4rem; }
.env-screen { overflow-x: auto; }
.env-screen > div { width: fit-content; }
</style>
