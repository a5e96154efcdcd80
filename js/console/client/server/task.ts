import { onScopeDispose, shallowReactive } from 'vue'
import type { TestStep } from '../../../..'
import type { Problem } from '../../api'
import type { CallOptions } from './call'

export type Task = ReturnType<typeof useTask>

/** Follows one piece of work at a time: its steps, its failure and its cancelling. */
export function useTask() {
  let controller: AbortController | undefined

  function onStep(step: TestStep) {
    const repeats = task.steps.at(-1)?.step === step.step
    task.steps = [...repeats ? task.steps.slice(0, -1) : task.steps, step]
  }

  const task = shallowReactive({
    isRunning: false,
    steps: [] as TestStep[],
    problem: undefined as Problem | undefined,
    cancel: () => controller?.abort(),
    /** Tells whether the work succeeded. */
    async run(work: (options: CallOptions) => Promise<unknown>) {
      if (task.isRunning) return false
      controller = new AbortController()
      Object.assign(task, { isRunning: true, steps: [], problem: undefined })
      try {
        await work({ signal: controller.signal, onStep })
        return true
      } catch (error) {
        task.problem = error as Problem
        return false
      } finally {
        task.isRunning = false
      }
    },
  })

  onScopeDispose(task.cancel)
  return task
}
