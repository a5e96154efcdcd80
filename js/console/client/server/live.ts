import { receive } from '@koishijs/client'
import { onScopeDispose, reactive, shallowRef, watch } from 'vue'
import type { Part, Problem } from '../../api'

const revisions = reactive<Record<Part, number>>({ machines: 0, scenes: 0, approvals: 0, audit: 0 })

receive<Part[]>('chatluna-environment/change', (parts) => {
  for (const part of parts) revisions[part]++
})

export function onChange(parts: Part[], listener: () => unknown) {
  watch(parts.map((part) => () => revisions[part]), listener)
}

/** Fetches now, and again whenever one of the parts changes on the server. Fetches never overlap. */
export function useLive<T>(parts: Part[], fetch: () => Promise<T>) {
  const data = shallowRef<T>()
  const problem = shallowRef<Problem>()
  let isStale = false
  let fetching: Promise<void> | undefined

  async function fetchWhileStale() {
    while (isStale) {
      isStale = false
      try {
        data.value = await fetch()
        problem.value = undefined
      } catch (error) {
        problem.value = error as Problem
      }
    }
    fetching = undefined
  }

  /** Resolves once `data` is at least as new as this call. */
  function refresh() {
    isStale = true
    return fetching ??= fetchWhileStale()
  }

  onChange(parts, refresh)
  void refresh()
  onScopeDispose(() => isStale = false)
  return { data, problem, refresh }
}
