// The names behind ids. All that one render asks for is fetched in one call.
import { shallowReactive } from 'vue'
import type { Named, NameKind } from '../../people-api'
import { t, visible } from '../text'
import { call } from './call'

const FRESH_MS = 15_000
const MAX_ASKED = 500
/** Its joiners and selectors are no trick. */
const EMOJI = /(\p{Extended_Pictographic}\uFE0F?(?:\u200D\p{Extended_Pictographic}\uFE0F?)*)/u
const ACTOR = /^(console|service)(?::(.+))?$/s

const known = shallowReactive(new Map<string, Named>())
const askedAt = new Map<string, number>()
const wanted: [NameKind, string][] = []
let fetching = Promise.resolve()

async function fetchWanted() {
  while (wanted.length > 0) {
    const ids = wanted.splice(0, MAX_ASKED)
    // Without names the ids still show, and the call that gave those reports a server that fails.
    const names = await call('names', { ids }).catch(() => [])
    names.forEach((named, index) => known.set(ids[index].join(':'), named))
  }
}

function lookUpName(kind: NameKind, id: string): Named {
  const key = `${kind}:${id}`
  if (Date.now() - (askedAt.get(key) ?? 0) > FRESH_MS) {
    askedAt.set(key, Date.now())
    if (wanted.push([kind, id]) === 1) fetching = fetching.then(fetchWanted)
  }
  return known.get(key) ?? {}
}

/** Resolves once all the names that have been asked for are here. */
export const namesFetched = () => fetching

const plain = (text: string) => text.split(EMOJI).map((part, index) => index % 2 ? part : visible(part)).join('')

export function spellName({ name, isDirect, speaker }: Named) {
  const own = name && plain(name)
  if (isDirect) return own ? t('names.direct', { name: own }) : t('names.unnamed-direct')
  return [own, speaker && plain(speaker)].filter(Boolean).join(' · ')
}

/** Either may be empty: someone on the console has only a name. An id that starts with `:` is on any platform. */
export function nameAndId(kind: NameKind, id: string) {
  const [, place, name] = (kind === 'user' ? ACTOR.exec(id) : null) ?? []
  if (place) return { name: t(`audit.actors.${place}${name ? '-named' : ''}`, { name }), id: '' }
  const named = id ? lookUpName(kind, id) : {}
  return { name: spellName(named), id: visible([named.chat, id.replace(/^:/, '')].filter(Boolean).join(' · ')) }
}

/** The name and the id as one text. It is reactive. */
export function nameOf(...which: Parameters<typeof nameAndId>) {
  const { name, id } = nameAndId(...which)
  return name && id ? t('names.with-id', { name, id }) : name || id
}
