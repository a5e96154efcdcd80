import type { MachineRow, Overview } from '../../api'

export interface Arrangement { view: 'cards' | 'list', sort: 'name' | 'conversations', isGrouped: boolean }

const collator = new Intl.Collator(undefined, { numeric: true })

/** Filters, sorts and groups. Without grouping there is one group, which has no kind. */
export function arrange({ machines, kinds }: Overview, search: string, { sort, isGrouped }: Arrangement) {
  const wanted = search.trim().toLowerCase()
  const shown = machines
    .filter(({ name, address, config }) => `${name}\n${address}\n${config.note ?? ''}`.toLowerCase().includes(wanted))
    .sort((a, b) => (sort === 'conversations' && b.conversations - a.conversations) || collator.compare(a.name, b.name))
  const groups: { kind?: string, machines: MachineRow[] }[] = isGrouped
    ? kinds.map(({ name: kind }) => ({ kind, machines: shown.filter((machine) => machine.kind === kind) }))
    : [{ machines: shown }]
  return groups.filter((group) => group.machines.length > 0)
}
