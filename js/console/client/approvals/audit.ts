// An audit entry in the page's words. The log is in one language for programs; what is not understood stays as it is.
import type { AuditEntry } from '../../../..'
import type { KindRow } from '../../api'
import { labelSetting, spellSetting } from '../common/settings'
import { lookUp, t } from '../text'

/** js/store/edits.js writes JSON values, which have spaces only in their strings. */
const WORD = /(?:"(?:[^"\\]|\\.)*"|[^" ])+/g
const SIGNS: Record<string, string> = { '+': 'added', '-': 'removed', '~': 'replaced' }

/** An undo also lists the change sets, and the model releases them with the same tool. */
function deedOf({ tool, action, detail }: AuditEntry) {
  if (!/^machine[._](?:undo|release)$/.test(tool)) return tool
  if (action === 'read') return 'machine.changes'
  return /^release\b/.test(detail) ? 'machine.release' : tool
}

export function titleOf(entry: AuditEntry) {
  return entry.change ? t(`audit.changes.${entry.change}`) : lookUp(`page.audit.tools.${deedOf(entry)}`) ?? entry.tool
}

/** A chat's user is shown by their id, which is what a scene takes. */
export function nameActor(actor: string) {
  const [, place, name] = /^(console|service)(?::(.+))?$/.exec(actor) ?? []
  return place ? t(`audit.actors.${place}${name ? '-named' : ''}`, { name }) : actor
}

export function spellOutcome({ change, outcome }: AuditEntry) {
  if (!outcome) return undefined
  if (change) return t('audit.outcomes.incomplete', { message: outcome })
  const [, code, message] = /^(\w+): (.*)$/s.exec(outcome) ?? []
  if (code) return t('audit.outcomes.failed', { cause: lookUp(`page.codes.${code}`) ?? '', message })
  const [, word, value] = /^(ok$|timed out$|(?:exit|signal|job|scene)(?= )) ?(.*)$/s.exec(outcome) ?? []
  return word ? t(`audit.outcomes.${word.replace(' ', '-')}`, { value }) : outcome
}

function parseValue(json: string): unknown {
  try {
    return json === '∅' ? undefined : JSON.parse(json)
  } catch {
    // It is shown as the log has it.
    return json
  }
}

function spellEdit(line: string, change: string, kinds: KindRow[]) {
  const [, field, edit] = /^([\w.]+): (.*)$/.exec(line) ?? []
  if (!field) return line
  const spell = (json: string) => spellSetting(field, parseValue(json), kinds)
  const say = (value: string) => t('audit.setting', { label: labelSetting(field, kinds), value })
  // A long line was cut, perhaps in the middle of a value.
  if (edit.endsWith('…')) return say(edit)
  const words = edit.match(WORD) ?? []
  const [from, arrow, to] = words
  const isWhole = /-(?:added|removed)$/.test(change)
  if (from && arrow === '→') return say(isWhole ? spell(from === '∅' ? to : from) : `${spell(from)} → ${spell(to)}`)
  return say(words.map((word) => {
    const item = spell(word.slice(1))
    return isWhole ? item : t(`audit.items.${SIGNS[word[0]]}`, { item })
  }).join(t('audit.separator')))
}

/** What a change was made to, and what it was, line by line. `kinds` are as for `labelSetting`. */
export function describeChange({ change = 'machine-closed', detail }: AuditEntry, kinds: KindRow[]) {
  if (!detail) return []
  const [head, ...rest] = detail.split('\n')
  const edits = (lines: string[], kinds: KindRow[] = []) => lines.map((line) => spellEdit(line, change, kinds))
  switch (change) {
    case 'machine-added': case 'machine-edited': case 'machine-removed':
      return edits([head, ...rest], kinds)
    case 'scene-added': case 'scene-edited': case 'scene-removed': case 'default-set':
      return [t('recipes.on.scene', { name: head }), ...edits(rest)]
    case 'approver-named': case 'account-edited':
      return [t('recipes.on.account', { name: head }), ...edits(rest)]
    case 'grant-given': case 'grant-ended':
      return [head.replace(/^(\w+): (.*)/, (_, action, value) => (
        t('audit.setting', { label: t(`actions.${action}`), value })
      )), ...rest]
    default:
      return [head, ...rest]
  }
}
