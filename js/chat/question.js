// A question as an approver reads it. What it shows is what runs, and it says so where it is not all.
/** @import { Session } from 'koishi' */
/** @import { Approval, Config } from '../..' */
const { isPerPath } = require('../policy/coverage')
const { showChat } = require('../policy/people')
const { chatIdOf } = require('./identity')
const { actionKeyOf, describePreview } = require('./preview')
const { SHRINK, fits, splitText, toMessages, translator, visible } = require('./text')

/**
 * `isPrivate` is for an approver's direct chat alone.
 * @typedef {Pick<Required<Config>, 'approverAuthority'> & { isPrivate: boolean }} Reader
 */

/** The most characters that are shown of each part, where one message has room for them. */
const BRIEF = { reason: 200, command: 1000, stdin: 300, path: 300, terminal: 300 }
const MAX_NAME = 40
/** A platform takes more at once for spam. */
const MAX_MESSAGES = 20
/** Below this part of `BRIEF`, cutting more would save nothing. */
const MIN_SCALE = 0.02
/** Starts each line that a model wrote, so that none can pass for a line of the question. */
const MARGIN = '│ '

/**
 * Whether this is the direct chat of the approver whose own request a question is.
 * @param {Session} session
 * @param {Approval} question
 */
function isOwnChat(session, question) {
  const isRaisedHere = session.uid === question.requester && chatIdOf(session) === showChat(question)
  return Boolean(session.isDirect) && question.requesterIsApprover && isRaisedHere
}

/**
 * Gives the function that cuts a part to `scale` times its limit.
 * @param {(count: number) => string} omitted
 * @param {string} title
 * @param {string[]} lines
 * @param {number} limit
 * @param {boolean} [mayJoin] A single line that needs no cut follows its title.
 * @returns {(scale: number) => string[]}
 */
function createBlock(omitted, title, lines, limit, mayJoin) {
  const titles = title ? [title] : []
  const text = lines.map((line) => MARGIN + visible(line)).join('\n')
  const length = text.replace(/[\udc00-\udfff]/g, '').length
  // A full-width colon brings its own space.
  const whole = mayJoin && lines.length === 1
    ? [title + (title.endsWith('：') ? '' : ' ') + text.slice(MARGIN.length)]
    : [...titles, text]
  return (scale) => {
    const half = Math.ceil(limit * scale / 2)
    if (length <= 2 * half) return whole
    // A character is at most two code units, so only the ends need to be split into characters.
    const head = [...text.slice(0, 2 * half)].slice(0, half).join('')
    const tail = [...text.slice(-2 * half)].slice(-half).join('')
    return [...titles, head, omitted(length - 2 * half), MARGIN + tail]
  }
}

/**
 * What is asked for, and who asks where the reader cannot know.
 * @param {Session} session
 * @param {Approval} question
 */
function headingOf(session, question) {
  const t = translator(session, 'question')
  const { code, machine, tool, command, changeSet } = question
  const action = translator(session, 'actions')(actionKeyOf(question))
  const name = visible([...question.requesterName].slice(0, MAX_NAME).join(''))
  const who = { name, requester: visible(question.requester), chat: visible(showChat(question)) }
  const isHere = chatIdOf(session) === showChat(question)
  return [
    t(command === undefined ? 'title-with-tool' : 'title', { code, machine, action, tool }),
    ...isOwnChat(session, question) ? [] : [t(isHere ? 'requester' : 'requester-elsewhere', who)],
    ...changeSet ? [t(`change-set.${changeSet.action}`, { id: changeSet.id })] : [],
  ]
}

/**
 * @param {Session} session
 * @param {Approval} question
 * @param {Reader} reader
 */
function howToAnswer(session, question, { approverAuthority: authority, isPrivate }) {
  const { code, expiresAt } = question
  const minutes = Math.max(1, Math.round((expiresAt - Date.now()) / 60_000))
  const key = isOwnChat(session, question) ? 'own' : isPrivate ? 'private' : session.isDirect ? 'direct' : 'group'
  return translator(session, 'question')(`how.${key}`, { code, minutes, authority })
}

/**
 * @param {Session} session
 * @param {Approval} question
 * @param {Reader} reader
 * @param {string[]} [more] Lines that go before the last.
 * @returns {(scale: number) => string} Gives its text, with each part cut to `scale` times its length in `BRIEF`.
 */
function describe(session, question, reader, more = []) {
  const t = translator(session, 'question')
  const { code, action, command, cwd, stdin, typing, reason, paths = [], folders, changedBy = [], hosts } = question
  const { copy } = question
  const names = { id: typing?.jobId, machine: copy?.machine }
  const omitted = (/** @type {number} */ count) => t('omitted', { count, code })
  /** @type {(label: string, lines: string[], limit: number, mayJoin?: boolean) => (scale: number) => string[]} */
  const block = (label, ...rest) => createBlock(omitted, label && t(label, names), ...rest)

  function coverage() {
    const offer = t(question.offersTurn ? 'offer.turn' : 'offer.hour')
    const isShown = isPerPath(action) && folders?.every((path) => paths.includes(path))
    if (!folders || isShown) return () => [t(folders ? 'covers.shown' : 'covers.commands', { offer })]
    const title = t(isPerPath(action) ? 'covers.paths' : 'covers.folders', { offer })
    return createBlock(omitted, title, folders, BRIEF.path * folders.length, true)
  }

  const writers = changedBy.map(({ user, name, paths, isPartial }) => {
    const rest = isPartial ? [t(paths.length ? 'more-files' : 'unknown-files')] : []
    return `${user} (${name}): ${[...paths, ...rest].join(', ')}`
  })
  const { preview } = question
  const listed = paths.filter((path) => preview?.kind !== 'move' || ![preview.from, preview.to].includes(path))
  const heading = headingOf(session, question)
  const commandLabel = typing ? 'keys' : hosts ? 'for-command' : ''
  // The heading is the title of the command or the paths.
  const blocks = [
    ...typing ? [block('terminal', typing.startedWith.split('\n'), BRIEF.terminal)] : [],
    ...typing?.screen.trim() ? [block('screen', typing.screen.split('\n'), BRIEF.terminal)] : [],
    ...typing?.unfinished ? [block('unfinished', [typing.unfinished], BRIEF.command)] : [],
    ...hosts ? [() => hosts.map((host) => MARGIN + host)] : [],
    ...command === undefined ? [] : [block(commandLabel, command.split('\n'), BRIEF.command)],
    ...listed.length ? [block(command === undefined ? '' : 'paths', listed, BRIEF.path * listed.length)] : [],
    ...copy ? [block(`copy.${copy.direction}`, [copy.path], BRIEF.path)] : [],
    ...cwd ? [block('cwd', [cwd], BRIEF.path, true)] : [],
    ...stdin ? [block('stdin', stdin.split('\n'), BRIEF.stdin)] : [],
    describePreview(session, question, reader),
    ...reason ? [block('reason', [reason], BRIEF.reason, true)] : [],
    ...writers.length ? [block('changed-by', writers, BRIEF.command)] : [],
    ...question.grantable ? [coverage()] : [],
    ...hosts ? [() => [t('covers.hosts')]] : [],
  ]
  const ending = [...more, howToAnswer(session, question, reader)]
  return (scale) => [...heading, ...blocks.flatMap((cut) => cut(scale)), ...ending].join('\n')
}

/**
 * A question as one message, so that the parts of two cannot be mixed up.
 * @param {Session} session
 * @param {Approval} question
 * @param {Reader & { more?: string[] }} reader
 */
function briefQuestion(session, question, reader) {
  const textAt = describe(session, question, reader, reader.more)
  for (let scale = 1; ; scale *= SHRINK) {
    const text = textAt(scale)
    if (fits(session.bot, text) || scale < MIN_SCALE) return toMessages(session.bot, text)
  }
}

/**
 * A few lines that recall a question, for a chat that has been shown it.
 * @param {Session} session
 * @param {Approval} question
 * @param {Reader} reader
 */
function repeatedQuestion(session, question, reader) {
  const t = translator(session, 'question')
  const { code, machine, command, paths = [] } = question
  const action = translator(session, 'actions')(actionKeyOf(question))
  const lines = question.hosts ?? command?.split('\n') ?? paths
  const subject = lines.length ? createBlock((count) => t('omitted', { count, code }), '', lines, BRIEF.path)(1) : []
  const text = [t('still-waiting', { code, machine, action }), ...subject, howToAnswer(session, question, reader)]
  return toMessages(session.bot, text.join('\n'))
}

/**
 * The messages that show all of a question, or else say that it is too long for a chat.
 * @param {Session} session
 * @param {Approval} question
 * @param {Reader} reader
 */
function wholeQuestion(session, question, reader) {
  const parts = splitText(session.bot, describe(session, question, reader)(Infinity), MARGIN)
  const tooLong = translator(session, 'question')('too-long', { code: question.code, count: parts.length })
  const isShown = parts.length <= MAX_MESSAGES
  return { isShown, messages: (isShown ? parts : splitText(session.bot, tooLong)).map((part) => [part]) }
}

module.exports = { briefQuestion, isOwnChat, repeatedQuestion, wholeQuestion }
