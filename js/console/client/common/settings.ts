// A setting of a machine, a scene or a user, in the page's words.
import type { KindRow } from '../../api'
import { fieldsOf, type Mount, MINUTE_MS } from '../machines/form/draft'
import { spellEntry, wordingOf } from '../machines/form/wording'
import { MODE_FIELDS } from '../scenes/audience'
import { formatList, lookUp, t } from '../text'

/** `kinds` are those that the machine may be of, likeliest first. A scene or a user has none. */
export function labelSetting(field: string, kinds: KindRow[] = []) {
  if (field === 'match') return t('scenes.audience')
  const ofMachine = kinds.map(({ name }) => wordingOf(name, field, 'label')).find(Boolean)
  const key = field.startsWith('match.') ? field.replace('match', 'scenes.conditions') : `settings.${field}`
  return ofMachine ?? lookUp(`page.${key}`) ?? field
}

/** `value` is as the service has it, or one item of a list. */
export function spellSetting(field: string, value: unknown, kinds: KindRow[] = []): string {
  if (value === undefined) return t('recipes.unset')
  if (Array.isArray(value)) return formatList(value.map((item) => spellSetting(field, item, kinds)))
  if (MODE_FIELDS.some((mode) => mode === field)) return t(`modes.${value}`)
  if (field === 'match.direct') return t(`scenes.audiences.${value ? 'directs' : 'groups'}`)
  if (field === 'kind') return t(`kinds.${value}.name`)
  if (field === 'secrets') return labelSetting(String(value), kinds)
  const { type } = kinds.flatMap(fieldsOf).find(({ name }) => name === field) ?? {}
  if (type === 'mounts') return spellEntry(field, [value as Mount])
  if (type === 'confine' || type === 'switch') return t(value && value !== 'off' ? 'on' : 'off')
  return String(type === 'minutes' ? Number(value) / MINUTE_MS : value)
}
