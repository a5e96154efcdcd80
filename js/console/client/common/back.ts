// The browser's Back closes the topmost drawer, and stays on the page.
import { onScopeDispose } from 'vue'
import { useRouter } from 'vue-router'

const closers: (() => unknown)[] = []

export function closeOnBack(close: () => unknown) {
  const router = useRouter()
  let isGoingBack = false
  closers.push(close)
  const stopListening = router.options.history.listen((_to, _from, { delta }) => {
    isGoingBack = delta < 0 && closers.at(-1) === close
  })
  const removeGuard = router.beforeEach(() => {
    if (!isGoingBack) return true
    isGoingBack = false
    close()
    return false
  })
  onScopeDispose(() => {
    closers.splice(closers.indexOf(close), 1)
    stopListening()
    removeGuard()
  })
  // Only a step to another entry of the console can be stopped, so there has to be one.
  if (!router.options.history.state.back) void router.push({ query: router.currentRoute.value.query, force: true })
}
