// An owner looks after their own server, as the recipe Home server sets it up, with two words.
const assert = require('node:assert/strict')
const { execFileSync, spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { test } = require('node:test')
const { connect, startConsole } = require('../console/support')
const { textOf } = require('../support/host')
const { until } = require('../support/service')
const { startSshd } = require('../support/sshd')

/** It reads its settings once, when it starts. */
const SERVICE = '. "$1"; echo "started with $workers workers" >> "$2"; exec sleep 600'

/** A service outside the workspace, with a manager that restarts it when `servicectl` asks through a named pipe. */
async function startService(t, sshd) {
  const files = [['etc', 'shop.conf'], ['log', 'shop.log'], ['run', 'pipe'], ['bin', 'servicectl']]
  const [config, log, pipe, control] = files.map(([folder, name]) => path.join(sshd.makeFolder('srv', folder), name))
  fs.writeFileSync(config, 'name=shop\nworkers=2\n')
  fs.writeFileSync(log, 'error: all workers are busy\n')
  fs.writeFileSync(control, `#!/bin/sh\necho "$1" > ${pipe} && echo "$1 requested"\n`, { mode: 0o755 })
  execFileSync('mkfifo', [pipe])
  for (const file of [config, pipe]) fs.chownSync(file, sshd.uid, sshd.uid)

  const start = () => spawn('sh', ['-c', SERVICE, 'shop', config, log], { stdio: 'ignore' })
  const service = { config, log, control, process: start() }
  const requests = new net.Socket({ fd: fs.openSync(pipe, 'r+'), writable: false }).on('data', async () => {
    service.process.kill()
    await once(service.process, 'exit')
    service.process = start()
  })
  t.after(() => {
    requests.destroy()
    service.process.kill()
  })
  await until(() => fs.readFileSync(log, 'utf8').includes('with 2 workers'), 'the service to start')
  return service
}

test('the owner checks the disk, tails a log, edits a config file and restarts a service with two words', async (t) => {
  const [sshd, host] = await Promise.all([startSshd(), startConsole({ locale: 'zh-CN' })])
  const client = await connect(host.url)
  t.after(async () => {
    client.close()
    await host.stop()
    await sshd.stop()
  })
  const service = await startService(t, sshd)
  const firstProcess = service.process
  const owner = await host.user('owner')
  await host.environment.save({ ...sshd.config, name: 'nas' })
  // As the form is when it opens, with the machine and the owner chosen.
  const choices = { recipe: 'home', machine: 'nas', owner: { platform: 'mock', userId: 'owner' }, allowsReadOnly: true }
  await client.call('applyRecipe', { choices, shown: (await client.call('planRecipe', choices)).changes })

  const results = owner.run(
    ['machine_exec', { command: 'df -h /', read_only: true }],
    ['machine_exec', { command: `tail -n 20 ${service.log}`, read_only: true }],
    ['machine_read', { path: service.config }],
    ['machine_edit', { path: service.config, old_text: 'workers=2', new_text: 'workers=8' }],
    ['machine_exec', { command: `${service.control} restart`, unconfined: true }],
  )
  let answers = 0
  const stop = host.app.on('before-send', ({ content }) => {
    if (!content.startsWith('需要审批')) return
    answers++
    setImmediate(() => owner.say('同意'))
  })
  const [disk, tail, , edited, restarted] = await results
  stop()

  assert.match(disk, /Mounted on/)
  assert.match(tail, /all workers are busy/)
  assert.equal(fs.readFileSync(service.config, 'utf8'), 'name=shop\nworkers=8\n', edited)
  assert.match(restarted, /restart requested/)
  await until(() => fs.readFileSync(service.log, 'utf8').endsWith('started with 8 workers\n'), 'the new process')
  assert.equal(firstProcess.signalCode, 'SIGTERM')

  const messages = owner.sent.map(({ text }) => text)
  t.diagnostic(`${answers} answers; the bot sent:\n${messages.join('\n\n')}`)
  assert.equal(answers, 2)
  const [edit, restart, ...rest] = messages
  assert.deepEqual(rest, ['done'])
  assert.match(edit, /shop\.conf\n[^]*- workers=2\n.*\+ workers=8\n/)
  assert.ok(restart.includes(`\n│ ${service.control} restart\n`))
  assert.deepEqual([edit, restart].map((text) => text.split('\n').length), [7, 4])
  assert.ok(host.requests.every(({ messages }) => messages.every((message) => !textOf(message).includes('同意'))))
})
