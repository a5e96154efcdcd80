import { message } from '@koishijs/client'
import type { MachineRow, Problem } from '../../api'
import { announce, confirm } from '../common/dialogs'
import { call } from '../server/call'
import { nameOf } from '../server/names'
import { explain, t } from '../text'

export function describeOutdated({ outdated = 0, lockedOut = 0 }: MachineRow) {
  const all = t('rebuild.outdated-count', { count: outdated })
  return lockedOut > 0 ? t('rebuild.locked-out-count', { all, count: lockedOut }) : all
}

/** A rebuild that someone stopped is no error. */
async function announceEnd(work: Promise<void>, success: string) {
  const problem = await work.then(() => undefined, (failure: Problem) => failure)
  if (problem?.reason === 'rebuild.cancelled') message.info(explain(problem))
  else await announce(work, success)
}

export async function rebuildOne(name: string, conversationId: string) {
  if (!await confirm('rebuild-one', { conversation: nameOf('conversation', conversationId) })) return
  await announceEnd(call('rebuild', { name, conversationId }), t('rebuild.done-one'))
}

export async function rebuildAll(machine: MachineRow, question: 'rebuild-all' | 'rebuild-after-save' = 'rebuild-all') {
  const { name } = machine
  if (!await confirm(question, { name, counts: describeOutdated(machine) })) return
  await announceEnd(call('rebuild', { name }), t('rebuild.done-all', { name }))
}

/** Offers the rebuild if a save has outdated or locked out more sandboxes than before. */
export function offerRebuild(before: MachineRow | undefined, after: MachineRow | undefined) {
  const hasGrown = (count: 'outdated' | 'lockedOut') => (after?.[count] ?? 0) > (before?.[count] ?? 0)
  if (after && (hasGrown('outdated') || hasGrown('lockedOut'))) void rebuildAll(after, 'rebuild-after-save')
}

/** Whoever began the rebuild is told that it was cancelled. */
export async function stopRebuild(name: string, conversationId?: string) {
  const work = call('cancelRebuild', { name, conversationId })
  // Only a failure is announced.
  await work.catch(() => announce(work, ''))
}
