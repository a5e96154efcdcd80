/** @import { Context } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Part } from './api' */
/** @import { ActingAs } from './types' */
const path = require('node:path')
const { isEnvironmentError } = require('../errors')
const { loggerOf } = require('../logger')
const { changesBy } = require('../service/audited')
const { admit } = require('./access')
const { serveCalls } = require('./calls')
const { createEndpoints } = require('./endpoints')
const { createMethods } = require('./methods')
const { serveStreams } = require('./streams')

/** A busy bot changes its counts many times a second; the page hears of it this often at most. */
const ANNOUNCE_INTERVAL_MS = 250

/**
 * Tells each admitted browser which parts to fetch again.
 * @param {Context} ctx
 * @param {Required<Config>} config
 */
function announceChanges(ctx, config) {
  /** @type {Set<Part>} */
  const changed = new Set()

  function announce() {
    const message = { type: 'chatluna-environment/change', body: [...changed] }
    changed.clear()
    for (const client of Object.values(ctx.console.clients)) {
      admit(ctx, config, client).then(() => client.send(message)).catch((error) => {
        if (!isEnvironmentError(error, 'DENIED')) loggerOf(ctx).warn(error)
      })
    }
  }

  ctx.on('chatluna-environment/change', (part) => {
    if (changed.size === 0) ctx.setTimeout(announce, ANNOUNCE_INTERVAL_MS)
    changed.add(part)
  })
}

/**
 * Adds the Environment page to the console.
 * @param {Context} ctx
 * @param {import('../chat').Services} parts
 */
function apply(ctx, parts) {
  const { config, policy } = parts
  /** @type {ActingAs} */
  const actingAs = (by) => ({
    environment: changesBy(parts, by),
    record: (change) => policy.recordChange({ ...change, by }),
    reviewPeople: policy.reviewPeople,
  })
  serveCalls(ctx, config, createMethods(ctx, config, parts), actingAs)
  serveStreams(ctx, createEndpoints(ctx, actingAs, parts))
  announceChanges(ctx, config)
  ctx.console.addEntry(path.join(__dirname, 'dist'))
}

module.exports = { apply }
