const os = require('node:os')
const path = require('node:path')

/** The checkout. */
const ROOT = path.resolve(__dirname, '../..')

/** Sources, libraries and tools, shared by all of this user's checkouts. */
const CACHE = path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'chatluna-environment-build')

module.exports = { ROOT, CACHE }
