// For tests that something is not kept in memory.
const { setTimeout: sleep } = require('node:timers/promises')
const v8 = require('node:v8')
const vm = require('node:vm')

v8.setFlagsFromString('--expose-gc')
const collectGarbage = vm.runInNewContext('gc')

/** Gives a WeakRef to the object on which `method` was last called during `work`. A mock would keep that alive. */
async function lastReceiver({ prototype }, method, work) {
  const original = prototype[method]
  let receiver
  prototype[method] = function (...args) {
    receiver = new WeakRef(this)
    return original.apply(this, args)
  }
  await work().finally(() => (prototype[method] = original))
  return receiver
}

/** Waits up to five seconds for it. */
async function isCollected(ref) {
  for (let tries = 0; tries < 50 && ref.deref(); tries++) await sleep(100).then(collectGarbage)
  return !ref.deref()
}

module.exports = { isCollected, lastReceiver }
