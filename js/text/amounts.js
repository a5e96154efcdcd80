// Counts and sizes in English words.

const SIZE_UNITS = ['KB', 'MB', 'GB', 'TB']

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`

/** @param {number} bytes */
function showSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), SIZE_UNITS.length)
  return power >= 1 ? `${(bytes / 1024 ** power).toFixed(1)} ${SIZE_UNITS[power - 1]}` : counted(bytes, 'byte')
}

module.exports = { counted, showSize }
