// The server's side of the Files and Changes tabs.
/** @import { Context } from 'koishi' */
/** @import { Services } from '../../chat' */
/** @import { Method, MethodTable } from '../types' */
/** @import { FileMethods } from './api' */
const { browseMethods } = require('./browse')
const { changeMethods } = require('./changes')
const { downloadMethods, fileEndpoints } = require('./transfers')

/**
 * Like streams, none of them is served under `allowAnonymousConsole`.
 * @param {Context} ctx
 * @param {Services} services
 */
function fileMethods(ctx, services) {
  /** @type {Pick<MethodTable, keyof FileMethods>} */
  const table = { ...browseMethods(services), ...downloadMethods(ctx, services), ...changeMethods(services) }
  for (const method of /** @type {Method[]} */ (Object.values(table))) method.refusesAnonymous = true
  return table
}

module.exports = { fileEndpoints, fileMethods }
