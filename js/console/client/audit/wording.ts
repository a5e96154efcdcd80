// An audit entry in the page's words, for a row of the list and for one of the export.
import type { AuditEdit } from '../../../..'
import type { AuditRow, Overview } from '../../api'
import { labelSetting, spellSetting } from '../common/settings'
import { nameOf } from '../server/names'
import { explain, keysUnder, lookUp, t } from '../text'

const LISTS = ['added', 'replaced', 'removed'] as const

export function nameDeed(deed: string) {
  return lookUp(`page.audit.changes.${deed}`) ?? lookUp(`page.audit.tools.${deed}`) ?? deed
}

/** What the filter offers, in groups. */
export function listActions() {
  const named = (keys: string[], name: (key: string) => string) => keys.map((value) => ({ value, label: name(value) }))
  return {
    // An undo by the tool is the same deed as one by the chat command.
    calls: named(keysUnder('audit.tools').filter((key) => key !== 'machine_undo'), nameDeed),
    rules: named(keysUnder('actions'), (action) => t(`actions.${action}`)),
    changes: named(keysUnder('audit.changes'), nameDeed),
  }
}

export function spellVerdict({ change, answer, verdict }: AuditRow) {
  if (change) return t('audit.change')
  return answer ? t(`audit.answers.${answer}`) : t(`audit.verdicts.${verdict}`)
}

/** A field's label depends on the kind of machine. That of a deleted one is known only where the entry has it. */
function kindsFor({ subject, edits = [], machine }: AuditRow, { kinds, machines }: Overview) {
  if (subject) return []
  const stated = edits.find(({ field }) => field === 'kind')
  const kind = stated?.to ?? stated?.from ?? machines.find(({ name }) => name === machine)?.kind
  return [...kinds.filter(({ name }) => name === kind), ...kinds]
}

/** What was added or deleted as a whole has no before and after. */
function spellEdit(edit: AuditEdit, isWhole: boolean, kinds: Overview['kinds']) {
  const { field, from, to, omitted } = edit
  const spell = (value: unknown) => spellSetting(field, value, kinds)
  const items = LISTS.flatMap((list) => (edit[list] ?? []).map((item) => (
    isWhole ? spell(item) : t(`audit.items.${list}`, { item: spell(item) })
  )))
  if (items.length === 0) items.push(isWhole ? spell(to ?? from) : `${spell(from)} → ${spell(to)}`)
  if (omitted) items.push(t('audit.items.omitted', { count: omitted }))
  return t('audit.setting', { label: labelSetting(field, kinds), value: items.join(t('audit.separator')) })
}

/** What it was about: `lines` are the page's words, and `code` is a command or paths, as they were given. */
export function describeEntry(entry: AuditRow, overview: Overview): { lines: string[], code?: string } {
  const { change = '', subject, edits, operation, conversationId, tool } = entry
  const isWhole = /^(?:machine|scene)-(?:added|removed)$/.test(change)
  const name = subject && (subject.kind === 'scene' ? subject.id : nameOf(subject.kind, subject.id))
  const lines = [
    subject && t(`audit.subjects.${subject.kind}`, { name: name ?? '' }),
    conversationId && t('audit.subjects.conversation', { name: nameOf('conversation', conversationId) }),
    operation?.id && t(`audit.subjects.${tool === 'machine_job' ? 'job' : 'change-set'}`, { name: operation.id }),
    ...edits?.map((edit) => spellEdit(edit, isWhole, kindsFor(entry, overview))) ?? [],
  ].filter((line): line is string => Boolean(line))
  if (operation) return { lines, code: operation.text }
  return { lines, code: subject || edits ? entry.folders?.join('\n') : entry.detail }
}

export function spellResult({ result }: AuditRow) {
  if (!result) return ''
  const cause = result.reason || result.code ? explain(result) : ''
  return t(`audit.outcomes.${result.kind}`, { value: result.value ?? '', cause }).trim()
}

/** All that is said of it besides who, where, what and how it ended. */
export function listNotes({ action, copy, cwd, reason, grant, note, rule }: AuditRow) {
  return [
    action && !['read', 'write', 'killJob'].includes(action) && t(`actions.${action}`),
    copy && t(`audit.copy.${copy.direction}`, { machine: copy.machine, path: copy.path }),
    cwd && t('audit.cwd', { cwd }),
    reason && t('audit.reason', { reason }),
    grant && t('audit.grant', { grant }),
    note && t(`audit.notes.${note}`),
    rule && (lookUp(`page.audit.rules.${rule}`) ?? rule),
  ].filter((text): text is string => Boolean(text))
}
