// The audit log as a file for a spreadsheet, in the page's language.
import type { AuditQuery } from '../../../..'
import type { AuditRow, Overview } from '../../api'
import { call, type CallOptions } from '../server/call'
import { nameAndId, namesFetched } from '../server/names'
import { t } from '../text'
import { describeEntry, listNotes, nameDeed, spellResult, spellVerdict } from './wording'

/** A page of the longest entries must not stall the bot. */
const PAGE_SIZE = 50
/** Without it, Excel reads the file in the system's code page. */
const BOM = '\uFEFF'
/** Where a list's separator is `;` or a tab, a spreadsheet ignores our quotes, and a cell can start after those too. */
const FORMULA_START = /(^|[;\t\r\n])(?=[\p{Zs}"]*[=+\-@＝＋－＠])/gu
const COLUMNS = [
  'time', 'verdict', 'action', 'machine', 'user', 'user-id', 'chat', 'chat-id', 'detail', 'approver', 'approver-id',
  'notes', 'result', 'technical',
]

const toCell = (text: string) => `"${text.replace(FORMULA_START, '$1\'').replaceAll('"', '""')}"`

/** Local, and in the form that every spreadsheet takes for a time. */
function spellTime(time: number) {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ')
}

function cellsOf(entry: AuditRow, overview: Overview) {
  const { time, deed, machine, requester, chat, approver = '', result, outcome = '' } = entry
  const { lines, code } = describeEntry(entry, overview)
  return [
    spellTime(time), spellVerdict(entry), nameDeed(deed), machine,
    nameAndId('user', requester).name, requester, nameAndId('chat', chat).name, chat,
    [...lines, code].filter(Boolean).join('\n'), nameAndId('user', approver).name, approver,
    listNotes(entry).join(t('audit.separator')), spellResult(entry),
    result?.kind === 'failed' || result?.kind === 'incomplete' ? outcome : '',
  ]
}

/** Saves every entry that the query finds, and gives their number. */
export async function exportAudit(query: AuditQuery, overview: Overview, { signal }: CallOptions) {
  const rows = [COLUMNS.map((column) => t(`audit.columns.${column}`))]
  for (let before, isLast = false; !isLast;) {
    const entries: AuditRow[] = await call('audit', { ...query, before, limit: PAGE_SIZE })
    if (signal?.aborted) return 0
    // Spelling an entry asks for the names in it.
    for (const entry of entries) cellsOf(entry, overview)
    await namesFetched()
    rows.push(...entries.map((entry) => cellsOf(entry, overview)))
    before = entries.at(-1)?.id
    isLast = entries.length < PAGE_SIZE
  }
  const lines = rows.map((cells) => `${cells.map(toCell).join(',')}\r\n`)
  const href = URL.createObjectURL(new Blob([BOM, ...lines], { type: 'text/csv;charset=utf-8' }))
  const download = `audit-${spellTime(Date.now()).slice(0, 10)}.csv`
  Object.assign(document.createElement('a'), { href, download }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
  return rows.length - 1
}
