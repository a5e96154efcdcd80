<script setup lang="ts">
// The steps of a task that connects to a machine and, if it failed, where and what to check.
import { computed } from 'vue'
import type { Task } from '../server/task'
import { lookUp, t } from '../text'
import LineIcon from './LineIcon.vue'
import NoteBox from './NoteBox.vue'
import ProblemNote from './ProblemNote.vue'

const props = defineProps<{ task: Task }>()

const stepName = (step: string) => lookUp(`steps.${step}`) ?? step

/** Clean-up steps may follow the one that failed. */
const failedStep = computed(() => props.task.problem && (props.task.problem.step ?? props.task.steps.at(-1)?.step))

function iconOf(index: number) {
  const { steps, isRunning } = props.task
  if (index === steps.findLastIndex(({ step }) => step === failedStep.value)) return 'danger'
  return isRunning && index === steps.length - 1 ? 'busy' : 'success'
}
</script>

<template>
  <ol v-if="task.steps.length > 0" class="steps" aria-live="polite">
    <li v-for="({ step, detail, done = 0, total }, index) in task.steps" :key="index">
      <div class="env-row">
        <LineIcon :name="iconOf(index)" />
        {{ stepName(step) }}
        <span class="env-muted env-clip env-grow">{{ detail }}</span>
      </div>
      <el-progress
        v-if="total && iconOf(index) === 'busy'"
        :percentage="Math.min(100, Math.floor(100 * done / total))"
      />
    </li>
  </ol>
  <NoteBox v-if="task.problem?.code === 'CANCELLED'" tone="info">{{ t('codes.CANCELLED') }}</NoteBox>
  <ProblemNote
    v-else-if="task.problem"
    :problem="task.problem"
    :title="failedStep && t('test.failed-at', { step: stepName(failedStep) })"
  >
    <slot />
  </ProblemNote>
</template>

<style scoped>
.steps { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.35rem; margin: 0; padding: 0; list-style: none; }
</style>
