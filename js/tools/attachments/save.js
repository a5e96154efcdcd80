const { environmentError } = require('../../errors')
const { withDeadline } = require('../../signals')
const { showSize } = require('../../text/amounts')
const { lookAlikesOf } = require('../../text/look-alike')
const { childPath, cleanName, numberedName, showPath } = require('../../text/names')
const { withEffects, writeEffects } = require('../files/effects')
const parameters = require('../parameters')
const { forecastSave } = require('../previews/files')
const { showAttachment, showPoster } = require('./describe')
const { PeekedAttachment } = require('./peek')

/** @import { Session } from 'koishi' */
/** @import { FileOptions, Machine } from '../../..' */
/** @import { Attachment } from '../../chat/platforms/types' */

const DOWNLOAD_MS = 150_000
const MAX_COPIES = 100

/**
 * @param {Attachment[]} posted
 * @param {string | undefined} name
 * @param {Session} session
 */
function choose(posted, name, session) {
  if (!posted.length) throw environmentError('NOT_FOUND', 'No file was posted in this chat lately. Ask for it again.')
  if (name === undefined) return posted[0]
  const names = posted.map((file) => file.name)
  const alike = lookAlikesOf(names.includes(name) ? name : cleanName(name), names)
  if (alike.length === 1) return posted[names.indexOf(alike[0])]
  const lines = posted.map((file) => showAttachment(file, session)).join('\n')
  const problem = alike.length ? 'Several names look like that one' : 'No file of that name was posted here lately'
  throw environmentError('NOT_FOUND', `${problem}. There are:\n${lines}`)
}

/**
 * The path to save to: `path` itself, or a free name in it if it is a folder.
 * @param {Machine} machine
 * @param {string} path
 * @param {string} name
 * @param {FileOptions} options
 */
async function destination(machine, path, name, options) {
  const type = path.endsWith('/') ? 'directory' : (await machine.stat(path, options))?.type
  if (!type) return path
  for (let copy = 1; type === 'directory' && copy <= MAX_COPIES; copy++) {
    const candidate = childPath(path, numberedName(name, copy)).replace(/^\.\//, '')
    if (!await machine.stat(candidate, options)) return candidate
  }
  throw environmentError('INVALID', `${showPath(path)} is taken. Choose another path, or remove the old file first.`)
}

module.exports = parameters.defineTool({
  name: 'machine_save_attachment',
  description: 'Save a file or image posted in this chat to the machine.',
  parameters: { name: parameters.word().optional(), path: parameters.path().optional() },
  async run({ name, path }, call) {
    const { attachments, inTurn, permit, session } = call
    const attachment = choose(attachments.list(session), name, session)
    const asked = path === undefined || path.endsWith('/') ? (path ?? '') + attachment.name : path
    const source = new PeekedAttachment(attachment, call)
    /** @type {<T>(task: () => Promise<T>) => Promise<T>} One at a time, since an adapter may give a file whole. */
    const alone = (task) => inTurn(task, ['save', permit.conversationId])
    /** @type {(machine: Machine, options: FileOptions) => Promise<string>} */
    const findTarget = (machine, options) => destination(machine, path ?? './', attachment.name, options)
    return permit.change(asked, (machine, options) => alone(async () => {
      const target = await findTarget(machine, options)
      const saved = await withDeadline(options.signal, DOWNLOAD_MS, async (signal) => {
        const { effects } = await withEffects(machine, (reported) => (
          machine.write(target, source.download(signal), { ...options, ...reported, signal, exclusive: true })
        ))
        return { effects, stat: await machine.stat(target, options) }
      })
      if (!saved?.stat) throw environmentError('TIMEOUT', `The download was given up after ${DOWNLOAD_MS / 1000} s.`)
      return [
        `Saved as ${showPath(target)} (${showSize(saved.stat.size)}).`,
        ...name && name !== attachment.name ? [`It was posted as ${JSON.stringify(attachment.name)}.`] : [],
        ...attachment.poster?.id === session.userId ? [] : [`It is from ${showPoster(attachment, session)}.`],
        ...writeEffects(saved.effects),
      ].join(' ')
    }), forecastSave(asked, findTarget, (signal) => alone(() => source.peek(signal))))
  },
})
