// Wine, with the Windows builds of Node and PowerShell.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { attempt, capture } = require('../../../scripts/lib/run')
const { condaPackage } = require('../../../scripts/setup/conda')
const { installPackages } = require('../../../scripts/setup/debian')

const WINE = '/usr/lib/wine/wine64'
const WINE_SERVER = '/usr/lib/wine/wineserver'

const windowsPackage = (spec) => condaPackage(spec, ['--platform', 'win-64', '--no-deps'])

/** Makes a Windows installation that is thrown away by `stop`. `env` selects it. */
function startWine() {
  installPackages({ wine: WINE_SERVER, wine64: WINE })
  // Node 24 does not start under Wine 8.
  const node = path.join(windowsPackage('nodejs=22'), 'node.exe')
  const powershell = path.join(windowsPackage('powershell=7.5'), 'powershell')

  const prefix = fs.mkdtempSync(path.join(os.tmpdir(), 'wine-'))
  const env = { WINEPREFIX: prefix, WINEDEBUG: '-all', WINEDLLOVERRIDES: 'mshtml=', LC_ALL: 'C.UTF-8' }
  // Wine's background programs would keep a pipe open.
  const quietly = { env: { ...env, WINEDLLOVERRIDES: 'mscoree,mshtml=' }, stdio: 'ignore' }
  function stop() {
    attempt([WINE_SERVER, '--kill'], quietly)
    attempt([WINE_SERVER, '--wait'], quietly)
    fs.rmSync(prefix, { recursive: true })
  }

  try {
    capture([WINE, 'winecfg', '-v', 'win10'], quietly)
    const drive = path.join(prefix, 'drive_c')
    fs.copyFileSync(node, path.join(drive, 'koishi.exe'))
    fs.cpSync(powershell, path.join(drive, 'Program Files/PowerShell/7'), { recursive: true })
  } catch (error) {
    stop()
    throw error
  }
  return { env, stop }
}

module.exports = { WINE, startWine }
