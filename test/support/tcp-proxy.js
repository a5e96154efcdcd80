// A TCP proxy on loopback that behaves like a slow or failing network.
const { once } = require('node:events')
const net = require('node:net')

/** Runs tasks in order, each `delayMs` after it was given. Bandwidth is not limited. */
function delayLine(delayMs) {
  if (!delayMs) return (task) => task()
  const queue = []
  function runDue() {
    while (queue.length && queue[0].due <= performance.now()) queue.shift().task()
    if (queue.length) setTimeout(runDue, queue[0].due - performance.now())
  }
  return (task) => {
    if (queue.push({ due: performance.now() + delayMs, task }) === 1) setTimeout(runDue, delayMs)
  }
}

/**
 * @param {net.NetConnectOpts} target Such as `{ host: '127.0.0.1', port }` or `{ path }`.
 * @param {{ roundTripMs?: number }} [options]
 */
async function startProxy(target, { roundTripMs = 0 } = {}) {
  const pairs = new Set()
  const traffic = { up: 0, down: 0 }
  const triggers = new Set()
  let connections = 0
  let held

  function count(direction, chunk) {
    traffic[direction] += chunk.length
    for (const trigger of triggers) {
      if (trigger.direction !== direction || traffic[direction] < trigger.total) continue
      triggers.delete(trigger)
      trigger.fire(chunk)
    }
  }

  function forward(pair, from, to, direction) {
    const later = delayLine(roundTripMs / 2)
    const unlessHeld = (task) => (held ? held.push(task) : task())
    const unlessDropped = (task) => later(() => unlessHeld(() => pair.dropped || task()))
    from.on('data', (chunk) => {
      count(direction, chunk)
      unlessDropped(() => to.write(chunk) || from.pause())
    })
    to.on('drain', () => from.resume())
    from.on('end', () => unlessDropped(() => to.end()))
    from.on('error', () => unlessDropped(() => to.destroy()))
    from.on('close', () => to.destroyed && pairs.delete(pair))
  }

  const server = net.createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const upstream = net.connect({ ...target, noDelay: true, allowHalfOpen: true })
    const pair = { client, upstream, dropped: false }
    connections++
    pairs.add(pair)
    forward(pair, client, upstream, 'up')
    forward(pair, upstream, client, 'down')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  /** Resets the open connections. New ones work. */
  function reset() {
    for (const pair of pairs) {
      pair.dropped = true
      if (pair.client.writableEnded) pair.client.destroy()
      else pair.client.resetAndDestroy()
      pair.upstream.destroy()
    }
    pairs.clear()
  }

  return {
    port: server.address().port,
    /** Bytes so far: `up` from clients, `down` to them. */
    traffic,
    /** How many connections have been made. */
    connections: () => connections,
    /** How many of them the client has not closed. */
    open: () => [...pairs].filter(({ client }) => !client.readableEnded && !client.destroyed).length,
    reset,
    /** From now on the open connections carry nothing, and neither end is told. New ones work. */
    drop() {
      for (const pair of pairs) pair.dropped = true
    },
    /** Holds back all traffic, of new connections too, until `meanwhile` has settled. Nothing is lost. */
    async hold(meanwhile) {
      held = []
      await meanwhile().finally(() => {
        for (const task of held) task()
        held = undefined
      })
    },
    /** Once `bytes` more have come in that direction, gives the last chunk to `action` before it is passed on. */
    after: (direction, bytes, action = () => {}) => new Promise((resolve) => {
      triggers.add({ direction, total: traffic[direction] + bytes, fire: (chunk) => resolve(action(chunk)) })
    }),
    async stop() {
      reset()
      await once(server.close(), 'close')
    },
  }
}

module.exports = { startProxy }
