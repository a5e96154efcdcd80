// Messages as Koishi's elements, which every adapter speaks.
/** @import { Session, Universal } from 'koishi' */
/** @import { Bot, OutgoingFile, PostedFile } from './types' */
const querystring = require('node:querystring')
const { pathToFileURL } = require('node:url')
const { h } = require('koishi')
const { environmentError } = require('../../errors')
const { cleanName } = require('../../text/names')

/** @type {Map<string, string>} The elements that are files, and what to call one that has no name. */
const FALLBACK_NAMES = new Map(Object.entries({
  file: 'file', img: 'image', image: 'image', audio: 'audio', video: 'video',
}))
/** Each holds a picture of itself, for platforms that cannot show it. */
const DECORATIONS = ['face', 'emoji', 'sticker']

/**
 * @param {h[]} elements
 * @returns {h[]}
 */
function filesAmong(elements) {
  return elements.flatMap((element) => {
    if (DECORATIONS.includes(element.type)) return []
    return FALLBACK_NAMES.has(element.type) ? [element] : filesAmong(element.children)
  })
}

/** @param {Universal.Message} message */
const fileElements = ({ elements, content }) => filesAmong(elements ?? h.parse(content ?? ''))

/** @param {string} address */
function nameInAddress(address) {
  const extension = /^data:\w+\/(\w{2,4})[;,]/.exec(address)?.[1]
  if (extension) return { extension: `.${extension}` }
  const last = /^https?:\/\/[^?#]*\/([^/?#]+\.\w{2,5})(?:$|[?#])/.exec(address)?.[1]
  return { name: last && querystring.unescape(last) }
}

/**
 * @param {h} element One of `fileElements`.
 * @returns {PostedFile}
 */
function toPostedFile({ type, attrs }) {
  const address = String(attrs.src ?? attrs.url ?? '')
  const { name: addressName, extension = '' } = nameInAddress(address)
  const names = [attrs.title, attrs.filename, attrs.fileName, attrs.name, attrs.file, addressName]
  const name = names.map((given) => cleanName(String(given ?? ''))).find(Boolean)
  return { name: name ?? FALLBACK_NAMES.get(type) + extension, address }
}

/**
 * As `session.send`, which would swallow a failure.
 * @param {Session} session
 * @param {h[]} elements
 * @param {Bot} [bot] For a session that is older than its adapter's last reload.
 * @param {object} [options] Listeners of `before-send` are given this very object.
 * @returns {Promise<string[]>} The ids of the messages.
 */
function post(session, elements, bot = session.bot, options = {}) {
  Object.assign(options, { session })
  return bot.sendMessage(String(session.channelId), elements, session.event.referrer, options)
}

/**
 * For an upload that goes round the adapter's encoder. Throws if a plugin forbids it, as one that mutes a chat does.
 * @param {Session} session
 * @param {OutgoingFile} file
 */
async function emitBeforeSend(session, { name, path, imageMime }) {
  const { channel, guild } = session.event
  const outgoing = session.bot.session({ type: 'send', channel, guild })
  for (const record of ['user', 'channel', 'guild']) Reflect.set(outgoing, record, Reflect.get(session, record))
  outgoing.elements = [(imageMime ? h.image : h.file)(pathToFileURL(path).href, { title: name })]
  if (!await session.app.serial(outgoing, 'before-send', outgoing, Object({ session }))) return
  throw environmentError('DENIED', 'The file was not sent: another of the bot\'s plugins forbade it.')
}

module.exports = { emitBeforeSend, fileElements, post, toPostedFile }
