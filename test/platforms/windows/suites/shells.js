// The shells themselves: Microsoft's PowerShell 7, and Wine's cmd.exe.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const os = require('node:os')
const { describe, test } = require('node:test')
const { readText, sh } = require('../../../support/files')
const { until } = require('../../../support/service')
const { newWorkspace, useBot } = require('./setup')

const bot = useBot()
const NODE = process.execPath
const POWERSHELL_7 = 'C:\\Program Files\\PowerShell\\7'

const scriptsInTemp = () => fs.readdirSync(os.tmpdir()).filter((name) => /\.(ps1|cmd)$/.test(name))

function eitherShell(config, { printFolder, printValue, comment }) {
  test('a program\'s stdout, stderr and exit status come back, and the script\'s file goes', async (t) => {
    const machine = await bot.open(t, config)
    await machine.write('p.js', 'console.log("出 😀"); console.error("错"); process.exit(3)')
    const { exitCode, stdout, stderr } = await machine.exec({ command: `${NODE} p.js` })
    assert.deepEqual([exitCode, stdout.trim(), stderr.trim()], [3, '出 😀', '错'])
    assert.equal((await machine.exec({ command: '' })).exitCode, 0)
    assert.notEqual((await machine.exec({ command: 'no-such-program' })).exitCode, 0)
    await until(() => scriptsInTemp().length === 0, 'the scripts to be removed')
  })

  test('a command starts in its cwd, with its env', async (t) => {
    const machine = await bot.open(t, { ...config, root: newWorkspace('my work (1)') })
    await machine.write('sub/f', '')
    const command = `${printFolder}\n${printValue}`
    const { stdout } = await machine.exec({ command, cwd: 'SUB', env: { VALUE: 'a b' } })
    assert.equal(stdout, `${machine.root.replaceAll('/', '\\')}\\sub\r\na b\r\n`)
  })

  test('stdin reaches a program, and is otherwise at its end', async (t) => {
    const machine = await bot.open(t, config)
    await machine.write('p.js', 'console.log(require("fs").readFileSync(0).length)')
    const command = `${NODE} p.js`
    assert.equal((await machine.exec({ command, stdin: Buffer.alloc(3e6, 0xff) })).stdout.trim(), '3000000')
    assert.equal((await sh(machine, command)).trim(), '0')
  })

  test('a script may be longer than any command line', async (t) => {
    const machine = await bot.open(t, config)
    assert.equal(await sh(machine, `${`${comment} ${'x'.repeat(1000)}\n`.repeat(100)}echo end`), 'end\r\n')
  })

  test('output in the system\'s code page is decoded, beside UTF-8', async (t) => {
    const machine = await bot.open(t, config)
    await machine.write('p.js', String.raw`process.stdout.write("中文\n"); process.stdout.write("caf\x82\n", "latin1")`)
    assert.equal(await sh(machine, `${NODE} p.js`), '中文\ncafé\n')
    const { id } = await machine.startJob({ command: `${NODE} p.js` })
    await machine.waitJob(id)
    assert.equal((await machine.jobOutput(id)).output, '中文\ncafé\n')
  })
}

describe('cmd', () => {
  eitherShell({ shell: 'cmd' }, { printFolder: 'cd', printValue: 'echo %VALUE%', comment: 'rem' })
})

describe('PowerShell', () => {
  eitherShell({}, { printFolder: '$PWD.Path', printValue: '$env:value', comment: '#' })

  test('it is the default, and version 7 comes first', async (t) => {
    const machine = await bot.open(t)
    assert.deepEqual([machine.os, machine.shell], ['win32', 'C:/Program Files/PowerShell/7/pwsh.exe'])
  })

  test('Chinese and quotes survive in the script, in env, in stdin and in files', async (t) => {
    const machine = await bot.open(t)
    const text = '中文 😀 "双" `x $y %PATH% \\'
    const command = `'${text}'; $env:VALUE; $input; '${text}' > 文件.txt`
    const { stdout } = await machine.exec({ command, env: { VALUE: text }, stdin: text })
    assert.equal(stdout, `${text}\r\n`.repeat(3))
    assert.equal(await readText(machine, '文件.txt'), `${text}\r\n`)
  })

  test('the status is that of the last statement, and errors are plain text', async (t) => {
    const machine = await bot.open(t)
    for (const [command, status, complaint] of [
      ['exit 7', 7, /^$/],
      ['cmd /c exit 5; "fine"', 0, /^$/],
      ['Get-Item missing', 1, /Cannot find path/],
      ['throw "broken"', 1, /broken/],
      ['if (', 1, /Missing|Unexpected/],
    ]) {
      const { exitCode, stderr } = await machine.exec({ command })
      assert.equal(exitCode, status, command)
      assert.match(stderr, complaint)
      assert.ok(!stderr.includes('CLIXML') && !stderr.includes('\x1b'), stderr)
    }
  })

  test('a table is printed even if the script exits right after it', async (t) => {
    const machine = await bot.open(t)
    assert.match(await sh(machine, '[pscustomobject]@{ Name = "row" }; exit 0'), /Name\s+-+\s+row/)
  })

  test('nothing waits for a person', async (t) => {
    const machine = await bot.open(t)
    assert.match((await machine.exec({ command: 'Read-Host name' })).stderr, /NonInteractive/)
  })
})

test('a pwsh from the Store is passed over, unless it is asked for', async (t) => {
  const aliases = newWorkspace('WindowsApps')
  fs.writeFileSync(`${aliases}\\pwsh.exe`, '')
  const shellWith = async (Path, shell) => (await bot.open(t, { shell, env: { Path } })).shell
  assert.equal(await shellWith(`${aliases};${POWERSHELL_7}`), 'C:/Program Files/PowerShell/7/pwsh.exe')
  assert.match(await shellWith(aliases), /WindowsPowerShell\/v1\.0\/powershell\.exe$/)
  assert.match(await shellWith(aliases, 'pwsh'), /WindowsApps\/pwsh\.exe$/)
})

test('a shell named powershell does not inherit PSModulePath, but gets one that is set for it', async (t) => {
  // Wine has no 5.1, so this is 7 under its name.
  const shell = `${POWERSHELL_7}\\powershell.exe`
  fs.copyFileSync(`${POWERSHELL_7}\\pwsh.exe`, shell)
  process.env.PSModulePath = 'C:\\inherited'
  t.after(() => {
    delete process.env.PSModulePath
    fs.rmSync(shell)
  })
  const pathWith = async (config) => sh(await bot.open(t, config), '$env:PSModulePath')
  assert.match(await pathWith({ shell: 'pwsh' }), /inherited/)
  assert.doesNotMatch(await pathWith({ shell }), /inherited/)
  assert.match(await pathWith({ shell, env: { PSModulePath: 'C:\\chosen' } }), /chosen/)
})

test('a shell that is missing is named', async (t) => {
  await assert.rejects(async () => sh(await bot.open(t, { shell: 'no-such-shell' }), 'echo'), {
    reason: 'command.no-windows-shell', message: /no-such-shell/,
  })
})

test('commands get Windows\' own variables and not the bot\'s, and env replaces one in any case', async (t) => {
  process.env.MY_BOT_THING = 'dummy'
  const machine = await bot.open(t, { shell: 'cmd', env: { temp: 'C:\\mine' } })
  const variables = await sh(machine, 'set')
  assert.match(variables, /^SystemRoot=C:/mi)
  assert.deepEqual(variables.match(/^temp=\S*/gmi), ['temp=C:\\mine'])
  assert.doesNotMatch(variables, /MY_BOT_THING/)
})

test('commands cannot be confined, and the machine says why', async (t) => {
  const machine = await bot.open(t, { shell: 'cmd' })
  assert.deepEqual([machine.canConfine, machine.confineProblem.reason], [false, 'confine.windows'])
  await assert.rejects(machine.exec({ command: 'echo>ran', confine: true }), { code: 'UNSUPPORTED' })
  assert.equal(await machine.stat('ran'), undefined)
})
