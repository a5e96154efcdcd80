// Converts between a machine's configuration and what its form holds. Only the server judges the values.
import type { MachineConfig } from '../../../../..'
import type { Field } from '../../../../service/kinds/types'
import type { KindRow } from '../../../api'

export interface Variable { name: string, value: string }
export interface Mount { source: string, target: string, writable?: boolean }
export type Entry = string | boolean | Variable[] | Mount[]
export type Draft = Record<string, Entry>

export const MINUTE_MS = 60_000

export const fieldsOf = ({ basic, advanced }: KindRow) => [...basic, ...advanced]

function toEntry({ type, initial }: Field, value: unknown): Entry {
  if (type === 'env') return Object.entries(value ?? {}).map(([name, value]) => ({ name, value }))
  if (type === 'mounts') return (value as Mount[] | undefined ?? []).map((mount) => ({ ...mount }))
  if (value === undefined) return initial ?? ''
  if (type === 'switch') return Boolean(value)
  if (type === 'confine') return value !== 'off'
  if (type === 'lines') return (value as string[]).join('\n')
  return String(type === 'minutes' ? Number(value) / MINUTE_MS : value)
}

/** Text that is no number stays text, for the server to name the field. */
function toNumber(text: string, convert = (value: number) => value) {
  if (text.trim() === '') return undefined
  const value = convert(Number(text.normalize('NFKC')))
  return Number.isFinite(value) ? value : text
}

function unlessEmpty<T>(items: T[]) {
  return items.length > 0 ? items : undefined
}

function toValue({ type }: Field, entry: Entry): unknown {
  switch (type) {
    case 'number': return toNumber(entry as string)
    case 'minutes': return toNumber(entry as string, (minutes) => Math.round(minutes * MINUTE_MS))
    case 'switch': return entry
    case 'confine': return entry ? 'auto' : 'off'
    case 'lines': return unlessEmpty((entry as string).split('\n').map((line) => line.trim()).filter(Boolean))
    case 'mounts': return unlessEmpty((entry as Mount[]).filter(({ source, target }) => source || target))
    case 'env': {
      const variables = unlessEmpty((entry as Variable[]).filter(({ name, value }) => name || value))
      return variables && Object.fromEntries(variables.map(({ name, value }) => [name.trim(), value]))
    }
    default: return entry || undefined
  }
}

export function toDraft(kind: KindRow, config?: MachineConfig): Draft {
  const proposals = Object.fromEntries(fieldsOf(kind).map(({ name, proposed }) => [name, proposed]))
  const values: Record<string, unknown> = { ...config ?? proposals }
  return Object.fromEntries(fieldsOf(kind).map((field) => [field.name, toEntry(field, values[field.name])]))
}

export function toConfig(kind: KindRow, draft: Draft): Record<string, unknown> {
  const values = fieldsOf(kind).map((field) => [field.name, toValue(field, draft[field.name])])
  return { kind: kind.name, ...Object.fromEntries(values) }
}
