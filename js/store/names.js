// What people, chats and conversations are called. Only the page shows these: anyone can choose a name.
/** @import { Context } from 'koishi' */
const { isDeepStrictEqual } = require('node:util')
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')
const { recordRows } = require('./records')

/**
 * A user's key is `user:<uid>`, and so on. A chat's id is as `showChat` gives it.
 * @typedef {'user' | 'chat' | 'conversation'} NameKind
 */
/**
 * A user and a group have a `name`. A direct chat has its `user`. A conversation has the `chat` that it was last in,
 * and its `user` for as long as nobody else has spoken in it.
 * @typedef {{ name?: string, user?: string, chat?: string }} Label
 */
/** @typedef {{ label: Label, time: number }} Stored */

const MAX_STORED = 5000
/** `time` only orders the evictions, so a label that stays the same is written again this seldom. */
const REFRESH_MS = 7 * 24 * 60 * 60_000

/** @param {Context} ctx */
async function openNameStore(ctx) {
  /** @type {ReturnType<typeof recordRows<Stored>>} */
  const rows = recordRows(ctx, 'name')
  /** The one that was written longest ago comes first. */
  const stored = new Map((await rows.load()).sort(([, a], [, b]) => a.time - b.time))
  const inOrder = createSequence()
  /** @type {Set<string>} */
  const unsaved = new Set()

  /** @param {string} key */
  function saveBehind(key) {
    if (unsaved.has(key)) return
    unsaved.add(key)
    inOrder(() => {
      unsaved.delete(key)
      const value = stored.get(key)
      return value ? rows.put(key, value) : rows.remove(key)
    }).catch((error) => loggerOf(ctx).warn('cannot store a name:', error))
  }

  return {
    /** @type {(kind: NameKind, id: string) => Label | undefined} */
    get: (kind, id) => stored.get(`${kind}:${id}`)?.label,

    /** @type {(kind: NameKind) => string[]} Newest first. */
    ids: (kind) => [...stored.keys()].filter((key) => key.startsWith(`${kind}:`))
      .map((key) => key.slice(kind.length + 1)).reverse(),

    /** @type {(kind: NameKind, id: string, label: Label) => void} Nothing waits for the database. */
    set(kind, id, label) {
      const key = `${kind}:${id}`
      const before = stored.get(key)
      const time = Date.now()
      if (before && time - before.time < REFRESH_MS && isDeepStrictEqual(before.label, label)) return
      stored.delete(key)
      stored.set(key, { label, time })
      saveBehind(key)
      if (stored.size <= MAX_STORED) return
      const [oldest] = stored.keys()
      stored.delete(oldest)
      saveBehind(oldest)
    },
  }
}

module.exports = { openNameStore }
