import type { KindRow, MachineRow, Overview } from '../../api'
import { t } from '../text'
import { fieldsOf } from './form/draft'

export interface Arrangement { view: 'cards' | 'list', sort: 'name' | 'conversations', isGrouped: boolean }

const collator = new Intl.Collator(undefined, { numeric: true })

const ADDRESS_FIELD = /(?:host|port|url)$/i

/** What a search looks through. A port that is left blank is the usual one. */
function textOf({ name, kind, address, config }: MachineRow, kinds: KindRow[]) {
  const values: Record<string, unknown> = { ...config }
  const addresses = kinds.filter((each) => each.name === kind).flatMap(fieldsOf)
    .filter((field) => ADDRESS_FIELD.test(field.name))
    .map((field) => values[field.name] ?? (field.type === 'number' ? field.placeholder : ''))
  return [name, kind, t(`kinds.${kind}.name`), address, config.note, ...addresses].join('\n').toLowerCase()
}

/** Filters, sorts and groups. Without grouping there is one group, which has no kind. */
export function arrange({ machines, kinds }: Overview, search: string, { sort, isGrouped }: Arrangement) {
  const words = search.normalize('NFKC').toLowerCase().split(/[\s:]+/)
  const shown = machines
    .filter((machine) => words.every((word) => textOf(machine, kinds).includes(word)))
    .sort((a, b) => (sort === 'conversations' && b.conversations - a.conversations) || collator.compare(a.name, b.name))
  const groups: { kind?: string, machines: MachineRow[] }[] = isGrouped
    ? kinds.map(({ name: kind }) => ({ kind, machines: shown.filter((machine) => machine.kind === kind) }))
    : [{ machines: shown }]
  return groups.filter((group) => group.machines.length > 0)
}
