// The server refuses what needs the operator's word. This asks for it, and tries again.
import type { Problem } from '../../api'
import type { Consent, Site } from '../../files/api'
import { confirm } from '../common/dialogs'
import { call } from '../server/call'
import { isWithin, showPath } from './paths'

export type Access = ReturnType<typeof createAccess>
type Work<T> = (request: Site & Consent) => Promise<T>

export const DECLINED: Problem = { code: 'CANCELLED', message: '' }

export function createAccess(site: Site) {
  /** One confirmation covers reading all that is in a folder. A change asks each time. */
  const readable: string[] = []

  async function wake() {
    await call('wakeSandbox', site as Required<Site>)
  }

  async function mayRead(paths: string[]) {
    if (paths.every((path) => readable.some((folder) => isWithin(path, folder)))) return true
    const isAgreed = await confirm('read-protected', { paths: paths.map(showPath).join('\n') })
    if (isAgreed) readable.push(...paths)
    return isAgreed
  }

  /** What to add to the request, or false for a no. It throws any other problem on. */
  async function ask(problem: Problem, given: Consent, changed?: string): Promise<Consent | false> {
    const { reason, paths = [], zone } = problem
    const name = showPath(changed ?? '')
    if (paths.some((path) => !given.approved?.includes(path))) {
      const question = zone === 'protected' ? 'change-protected' : 'change-outside'
      const isAgreed = changed ? confirm(question, { paths: paths.map(showPath).join('\n') }) : mayRead(paths)
      return await isAgreed && { approved: paths }
    }
    if (reason === 'undo.not-covered' && !given.acceptsLoss) {
      return await confirm('no-undo', { name }) && { acceptsLoss: true }
    }
    if (reason === 'file.exists' && given.overwrite === false) {
      return await confirm('replace', { name }) && { overwrite: true }
    }
    if (reason === 'console.asleep') return await confirm('wake') && wake().then(() => ({}))
    throw problem
  }

  async function attempt<T>(work: Work<T>, given: Consent, changed?: string, isQuiet?: boolean): Promise<T> {
    try {
      return await work({ ...site, ...given })
    } catch (error) {
      const problem = error as Problem
      if (isQuiet && problem.reason === 'console.asleep') throw problem
      const more = await ask(problem, given, changed)
      if (!more) throw DECLINED
      return attempt(work, { ...given, ...more }, changed, isQuiet)
    }
  }

  return {
    site,
    wake,
    /** For what is fetched without a click, which does not offer to wake a sandbox. */
    look: <T>(work: Work<T>) => attempt(work, {}, undefined, true),
    read: <T>(work: Work<T>) => attempt(work, {}),
    /** Questions call the subject `name`. With `offersReplace`, a name that is taken is a question too. */
    change: <T>(name: string, work: Work<T>, offersReplace = false) => (
      attempt(work, offersReplace ? { overwrite: false } : {}, name)
    ),
  }
}
