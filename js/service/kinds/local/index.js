const path = require('node:path')
const { pathOnHost, startsAtHome } = require('../input')
const { findHostRunner, installLocalRunner } = require('./runner')

/** All that commands see of the bot's environment, which is where its secrets tend to be. */
const PASSED_VARIABLES = new RegExp(`^(${[
  'PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'LANGUAGE', 'LC_[A-Z]+', 'TZ', 'TMPDIR',
  // Windows
  'PATHEXT', 'COMSPEC', 'SYSTEMROOT', 'SYSTEMDRIVE', 'WINDIR', 'TEMP', 'TMP', 'USERNAME', 'USERPROFILE', 'HOMEDRIVE',
  'HOMEPATH', 'APPDATA', 'LOCALAPPDATA', 'PROGRAMDATA', 'PROGRAMFILES.*', 'COMMONPROGRAMFILES.*', 'PROGRAMW6432',
  'PSMODULEPATH', 'OS', 'PROCESSOR_ARCHITECTURE', 'NUMBER_OF_PROCESSORS',
].join('|')})$`, process.platform === 'win32' ? 'i' : '')

const DEFAULT_ROOT = 'data/chatluna/workspace'

/**
 * The runner knows the home folder, and we know Koishi's.
 * @param {string} baseDir
 * @param {string} given
 */
const locate = (baseDir, given) => (startsAtHome(given) ? given : path.resolve(baseDir, given))

/** @type {import('../types').Kind<import('../../../..').LocalConfig>} */
module.exports = {
  isolated: false,
  isBotHost: true,
  defaultRoot: DEFAULT_ROOT,
  fields: { root: pathOnHost.optional() },
  secrets: [],
  page: require('./page'),
  selfCheck: findHostRunner,

  describe: ({ root = DEFAULT_ROOT }) => ({ address: root, network: 'host', writesShared: true, os: process.platform }),

  async settings(config, { baseDir, dataDir, credentialPaths }) {
    const variables = Object.entries(process.env).filter(([name]) => PASSED_VARIABLES.test(name))
    const root = locate(baseDir, config.root ?? DEFAULT_ROOT)
    return {
      backend: {
        runnerPath: await installLocalRunner(path.join(dataDir, 'runner')),
        environment: variables.map(([name, value]) => `${name}=${value}`),
      },
      session: {
        root,
        createRoot: root === locate(baseDir, DEFAULT_ROOT),
        protectedPaths: [baseDir, dataDir, ...credentialPaths()].map((given) => locate(baseDir, given)),
      },
    }
  },
}
