// The calls of one model turn run in parallel. These keep those that touch files in order.
/** @import { FileWork, Forecaster } from '../../policy/types' */
/** @import { Call } from '../types' */

/** @param {Call} call */
const workspaceOf = ({ permit }) => [permit.summary.config.name, permit.conversationId]

/**
 * No two of these run at once, since different paths may lead to one file.
 * @template T
 * @param {Call} call
 * @param {() => Promise<T>} task
 */
const inWorkspaceTurn = (call, task) => call.inTurn(task, workspaceOf(call))

/**
 * Changes that name the same path keep their order, questions included.
 * @template T
 * @param {Call} call
 * @param {string} path
 * @param {FileWork<T>} work
 * @param {Forecaster} forecaster
 */
function changeInTurn(call, path, work, forecaster) {
  /** @type {FileWork<T>} */
  const alone = (machine, options) => inWorkspaceTurn(call, () => work(machine, options))
  return call.inTurn(() => call.permit.change(path, alone, forecaster), [...workspaceOf(call), path])
}

module.exports = { changeInTurn, inWorkspaceTurn }
