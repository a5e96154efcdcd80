// What the model is told of a job's end, beforehand and afterwards.
const { visible } = require('../../chat/text')
const { finalText } = require('../../text/terminal')
const { quote } = require('../quote')
const { showChanges } = require('../undo/changes')
const { showState } = require('./status')

/** @import { News } from '../../chatluna/types' */
/** @import { Ending } from './notice' */
/** @import { WatchKey } from './types' */

const MAX_COMMAND_CHARS = 160
const LOST = 'is no longer known there, and its result is unknown'
const PREEMPTED = 'was ended, since the machine was full and its sandbox had to make room for another user'
const SLEPT = 'was ended, since its sandbox went to sleep; jobs keep it awake only for a limited time'

const WILL_WAKE = 'You will be woken once when it ends, so finish this turn now rather than wait.'
const WILL_NOT_WAKE = 'You are not woken: to do more then, call machine_job wait, with follow_up if it is slow.'
const OBSTACLES = {
  'wake-unavailable': 'you cannot be woken in this chat',
  'wake-chain': 'you have been woken three times since a person last spoke',
}

/**
 * What will happen when a job ends.
 * @param {{ hasFollowUp: boolean, obstacle?: keyof OBSTACLES, whySilent?: string }} plan
 */
function showPlan({ hasFollowUp, obstacle, whySilent }) {
  if (hasFollowUp && !obstacle) return WILL_WAKE
  const notice = whySilent ? `The chat will not be told when it ends. ${whySilent}` : 'The chat is told when it ends.'
  if (!obstacle) return `${notice} ${WILL_NOT_WAKE}`
  return `${notice} ${hasFollowUp ? 'follow_up will not work' : 'You are not woken'}, as ${OBSTACLES[obstacle]}: `
    + 'to do more then, call machine_job wait, or ask the user to write again.'
}

/** @param {WatchKey} key */
const newsKeyOf = ({ machine, jobId }) => `job ${machine} ${jobId}`

/**
 * A sandbox can forge all of a job's record, so its words are quoted.
 * @param {WatchKey} key
 * @param {Ending} ending
 */
function showEnding({ machine, jobId }, { job, isOverQuota, wasPreempted, hasSlept }) {
  const command = job ? `: ${quote(job.command, MAX_COMMAND_CHARS)}` : ''
  const cause = isOverQuota ? ', as the sandbox went over its disk limit' : ''
  const state = job ? visible(showState(job)) : LOST
  const stop = wasPreempted ? PREEMPTED : hasSlept && SLEPT
  return `Job ${visible(jobId)} on ${machine} ${stop || state}${cause}${command}.`
}

/**
 * For a prompt, which gets none of the output.
 * @param {WatchKey} key
 * @param {Ending} ending
 * @param {boolean} hadFollowUp
 * @returns {News}
 */
function noteOf(key, ending, hadFollowUp) {
  const sentences = [showEnding(key, ending), hadFollowUp && 'Its follow_up was not done.']
  return { key: newsKeyOf(key), text: sentences.filter(Boolean).join(' ') }
}

/**
 * @param {WatchKey} key
 * @param {Ending} ending
 * @param {string} followUp
 * @returns {News}
 */
function wakeOf(key, ending, followUp) {
  const { job, output, hints = [] } = ending
  const data = finalText(output)
  const changes = showChanges(job?.changes, job?.exitCode)
  const silence = data || ending.isOverQuota || ending.hasSlept ? [] : ['No output.']
  return {
    key: newsKeyOf(key),
    text: [showEnding(key, ending), ...changes, ...hints, ...silence].join(' '),
    data,
    instruction: `Your follow_up was: ${JSON.stringify(followUp)}`,
  }
}

module.exports = { newsKeyOf, noteOf, showPlan, wakeOf }
