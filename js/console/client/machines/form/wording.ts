import { formatList, lookUp, t } from '../../text'
import type { Entry, Mount, Variable } from './draft'

export function wordingOf(kind: string, field: string, part: 'label' | 'hint') {
  return lookUp(`page.kinds.${kind}.fields.${field}.${part}`) ?? lookUp(`page.fields.${field}.${part}`)
}

function spellItem(item: Variable | Mount) {
  if ('name' in item) return `${item.name}=${item.value}`
  return `${item.source}:${item.target}${item.writable ? ` (${t('mounts.writable')})` : ''}`
}

/** What a field holds, on one line. */
export function spellEntry(_field: string, value: unknown) {
  const entry = value as Entry
  if (typeof entry === 'boolean') return t(entry ? 'on' : 'off')
  if (entry.length === 0) return t('recipes.unset')
  return formatList(typeof entry === 'string' ? entry.split('\n') : entry.map(spellItem))
}
