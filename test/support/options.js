const { ScriptError } = require('../../scripts/lib/run')

/** A whole number above 0 from the `values` of `parseArgs`. */
function countOption(values, name, fallback) {
  const value = Number(values[name] ?? fallback)
  if (Number.isSafeInteger(value) && value > 0) return value
  throw new ScriptError(`--${name} must be a whole number above 0`)
}

module.exports = { countOption }
