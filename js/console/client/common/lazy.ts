import { type Component, defineAsyncComponent, type FunctionalComponent, h, resolveComponent } from 'vue'
import type { Problem } from '../../api'
import { t } from '../text'
import ProblemNote from './ProblemNote.vue'

const Loading = () => h(resolveComponent('el-skeleton'), { 'rows': 3, 'animated': true, 'aria-label': t('loading') })

const Failure: FunctionalComponent<{ error: Error }> = ({ error: { message } }) => {
  const problem: Problem = { code: 'UNREACHABLE', message, reason: 'console.not-loaded' }
  return h(ProblemNote, { problem })
}
Failure.props = ['error']

/** A component whose code is fetched when it is first shown: `lazy(() => import('./Editor.vue'))`. */
export function lazy<T extends Component>(loader: () => Promise<{ default: T }>) {
  return defineAsyncComponent<T>({ loader, loadingComponent: Loading, errorComponent: Failure })
}
