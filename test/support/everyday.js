// An account on a real SSH server, as a model sees it through machine_exec, for comparing what real programs do
// confined and unconfined.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe } = require('node:test')
const { startHost } = require('./host')
const { startSshd } = require('./sshd')

const HINT = /confined|\$TMPDIR/

/** Runs `defineTests(account)` in a suite for each of `root` and `tester`. The workspace is `~/work`. */
function forEachAccount(usernames, defineTests) {
  let host
  let calls = 0
  before(async () => {
    host = await startHost()
    host.approveAll()
  })
  after(() => host.stop())

  for (const username of usernames) {
    describe(`as ${username}`, () => {
      const account = {
        isRoot: username === 'root',

        /** Writes files below the home folder, until the test ends. */
        write(t, files) {
          for (const [name, text] of Object.entries(files)) {
            const file = path.join(account.home, name)
            account.sshd.makeFolder('home', ...name.split('/').slice(0, -1))
            fs.writeFileSync(file, text, { mode: 0o755 })
            fs.chownSync(file, account.sshd.uid, account.sshd.uid)
            t.after(() => fs.rmSync(file, { force: true }))
          }
        },

        /** The tool's result, for a command that runs in a new folder. */
        async run(command, more) {
          const cwd = account.sshd.makeFolder('home', 'work', String(++calls))
          const chat = await host.user(`person-${calls}`, 4)
          const result = await chat.call('machine_exec', { machine: username, command, cwd, reason: 'test', ...more })
          return result.replaceAll(cwd, '.')
        },

        /** It must succeed both ways with the same stdout, which is returned, and with no hint. */
        async same(command) {
          const outputs = []
          for (const unconfined of [false, true]) {
            const result = await account.run(`set -e; ${command}`, { unconfined })
            assert.match(result, /^The command exited with code 0\./, `unconfined: ${unconfined}\n${result}`)
            assert.doesNotMatch(result.split(/^std(?:out|err):$/m)[0], HINT, result)
            outputs.push(/^stdout:\n(.*?)(?:\nstderr:\n|(?!.))/ms.exec(result)?.[1])
          }
          assert.equal(outputs[0], outputs[1])
          return outputs[0]
        },

        /** It must fail confined, with this advice before its output, and succeed unconfined. */
        async refused(command, advice, { worksUnconfined = true } = {}) {
          const result = await account.run(`set -e; ${command}`)
          assert.match(result, /^The command exited with code [1-9]/)
          assert.match(result.split(/^std(?:out|err):$/m)[0], advice, result)
          if (!worksUnconfined) return result
          assert.match(await account.run(`set -e; ${command}`, { unconfined: true }), /^The command exited with code 0\./)
          return result
        },
      }

      before(async () => {
        const prepare = ({ folder }) => {
          const rules = `${username} ALL=(ALL) NOPASSWD: ALL\nDefaults !pam_acct_mgmt, !fqdn\n`
          fs.writeFileSync(`${folder}/sudoers`, rules, { mode: 0o440 })
          return [`mount --bind ${folder}/sudoers /etc/sudoers`]
        }
        const sshd = account.sshd = await startSshd({ username, prepare })
        account.home = sshd.home
        // Debian's programs, and the Node that runs the tests with its npm.
        const bin = sshd.makeFolder('node')
        for (const program of ['node', 'npm']) {
          fs.symlinkSync(execFileSync('which', [program], { encoding: 'utf8' }).trim(), path.join(bin, program))
        }
        const root = sshd.makeFolder('home', 'work')
        const env = { PATH: `/usr/bin:/bin:${bin}` }
        await host.environment.save({ ...sshd.config, name: username, root, env, undo: false })
        const scene = (await host.environment.scenes()).find(({ id }) => id === 'global')
        await host.environment.saveScene({ ...scene, allowedMachines: ['local', username] })
      })
      after(async () => {
        await host.environment.remove(username)
        await account.sshd.stop()
      })
      defineTests(account)
    })
  }
}

module.exports = { forEachAccount }
