// Whom a scene is for, in an operator's terms.
import type { Scene } from '../../../..'
import type { SceneWarning } from '../../api'
import { nameAndId } from '../server/names'
import { formatList, t } from '../text'

type Match = NonNullable<Scene['match']>
export type Condition = Exclude<keyof Match, 'direct'>

/** Each audience's required conditions, and its kind of chat. */
export const AUDIENCES = {
  groups: { needs: [], direct: false },
  directs: { needs: [], direct: true },
  group: { needs: ['guildId'] },
  user: { needs: ['userId'] },
  member: { needs: ['guildId', 'userId'] },
  custom: { needs: [] },
} satisfies Record<string, { needs: Condition[], direct?: boolean }>

export type Audience = keyof typeof AUDIENCES

export const CONDITIONS: Condition[] = ['guildId', 'channelId', 'userId', 'platform', 'maxAuthority']
export const MODE_FIELDS = [
  'readOutside', 'write', 'writeOutsideIsolated', 'execShared', 'execReadOnly', 'execIsolated', 'changeShared',
] as const
export const MODE_TONES = { allow: 'success', ask: 'warning', deny: 'danger' } as const

/** `custom` is any set of conditions that the others cannot express. */
export function audienceOf({ direct, guildId, userId, channelId, maxAuthority }: Match): Audience {
  if (channelId || maxAuthority !== undefined) return 'custom'
  if (direct !== undefined) {
    if (guildId || userId) return 'custom'
    return direct ? 'directs' : 'groups'
  }
  if (guildId) return userId ? 'member' : 'group'
  return userId ? 'user' : 'custom'
}

/** The name behind one of the conditions, if it is an id and the bot knows one. */
function nameIn({ platform = '', guildId, ...match }: Match, condition: Condition) {
  if (condition === 'userId') return nameAndId('user', `${platform}:${match.userId}`).name
  if (condition === 'guildId') return nameAndId('chat', `${platform}:${guildId}`).name
  const group = guildId && guildId !== match.channelId ? `@${guildId}` : ''
  return condition === 'channelId' ? nameAndId('chat', `${platform}:${match.channelId}${group}`).name : ''
}

export function describeMatch(match: Match = {}) {
  const parts = CONDITIONS.flatMap((name) => {
    const value = match[name]
    if (value === undefined) return []
    const [text, known] = [t(`scenes.when.${name}`, { value }), nameIn(match, name)]
    return known ? t('names.with-id', { name: text, id: known }) : text
  })
  if (match.direct !== undefined) parts.unshift(t(`scenes.audiences.${match.direct ? 'directs' : 'groups'}`))
  return parts.join(' · ') || t('scenes.everyone')
}

/** Names a scene for the middle of a sentence. */
export function nameScene(scenes: Scene[], id: string) {
  return t('scenes.named', { id, audience: describeMatch(scenes.find((scene) => scene.id === id)?.match) })
}

export function describeWarning(scenes: Scene[], { kind, condition, other = '', wins, fields = [] }: SceneWarning) {
  return t(`scenes.warnings.${kind}${wins ? '-wins' : ''}`, {
    condition: t(`scenes.conditions.${condition}`),
    other: nameScene(scenes, other),
    fields: formatList(fields.map((field) => t('quoted', { text: t(`settings.${field}`) }))),
  })
}
