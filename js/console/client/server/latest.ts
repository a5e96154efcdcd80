import { onScopeDispose, shallowReactive } from 'vue'
import type { Problem } from '../../api'

/** Fetches on demand. A later fetch cancels the one before it, whose answer no longer counts. */
export function useLatest<T>(fetch: (signal: AbortSignal) => Promise<T>) {
  let controller: AbortController | undefined
  const latest = shallowReactive({
    data: undefined as T | undefined,
    problem: undefined as Problem | undefined,
    isLoading: false,
    async load() {
      controller?.abort()
      const { signal } = controller = new AbortController()
      latest.isLoading = true
      const outcome = await fetch(signal).then((data) => ({ data }), (problem: Problem) => ({ problem }))
      if (!signal.aborted) Object.assign(latest, { data: undefined, problem: undefined, isLoading: false }, outcome)
    },
  })
  onScopeDispose(() => controller?.abort())
  return latest
}
