// What the contract suite cannot show with BusyBox alone, or without reaching into the state folder.
const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { startService, temporaryFolder } = require('../../support/service')
const { attach, startTerminal } = require('../../support/terminal')

/** Keeps a job's files as release 0.1.0 does: with no socket, and no `confined`. Its stdin is the job's output. */
const FIRST_SUPERVISOR = `
import fcntl, os, signal, sys
record = open('record', 'a', buffering=1)
fcntl.lockf(record, fcntl.LOCK_EX)
os.mkfifo('record.bell')
bell = os.open('record.bell', os.O_RDWR)
def end(*_):
    record.write('{"state":"killed","endedAt":1,"exitCode":null,"signal":"SIGKILL","timedOut":false}\\n')
    os._exit(0)
signal.signal(signal.SIGTERM, end)
record.write('{"format":1,"conversation":"%s","command":"old","startedAt":1,"state":"running","exitCode":null,'
             '"signal":null,"timedOut":false,"id":"0123abcd"}\\n' % sys.argv[1])
log = open('log', 'w', buffering=1)
log.write('0 0\\n')
print('ready', flush=True)
for line in sys.stdin: log.write(line)`

let service, baseDir
const open = (conversation) => service.environment.open('here', conversation)

function folderOf(id) {
  const found = fs.readdirSync(baseDir, { recursive: true }).find((file) => file.endsWith(`.${id}`))
  return path.join(baseDir, found)
}

before(async () => {
  baseDir = temporaryFolder()
  service = await startService({ baseDir })
  await service.environment.save({ kind: 'local', name: 'here', root: temporaryFolder() })
})

after(() => service.environment.remove('here').finally(service.stop))

for (const confine of [false, true]) {
  test(`Python keeps its state through Ctrl-C, and getpass works, ${confine ? '' : 'un'}confined`, async (t) => {
    const python = await startTerminal(t, await open('chat'), 'python3 -q', { confine })
    async function enter(line) {
      await python.expect(/>>> $/)
      python.type(line)
    }
    await enter('import getpass, time; word = getpass.getpass("Say" + ": ")\r')
    await python.expect(/Say: $/)
    python.type('秘密\r')
    await enter('print("sleep" + "ing"); [time.sleep(0.05) for _ in range(6000)]\r')
    await python.expect(/sleeping/)
    python.type('\x03')
    await python.expect(/KeyboardInterrupt/)
    await enter('word * 2\r')
    await python.expect(/'秘密秘密'/)
    await enter('\x04')
    await python.ended
    assert.equal((await (await open('chat')).waitJob(python.id)).exitCode, 0)
  })
}

test('a job whose folder has a longer path than a socket\'s address holds can be typed into', async (t) => {
  const cat = await startTerminal(t, await open('long'.repeat(30)), 'stty -echo; echo ready; head -n 1')
  assert.ok(folderOf(cat.id).length > 108)
  await cat.expect(/ready/)
  cat.type('typed\r')
  assert.equal(await cat.ended, 'ready\r\ntyped\r\n')
})

test('a terminal whose supervisor is killed ends its readers, and is lost', async (t) => {
  const machine = await open('chat')
  const program = await startTerminal(t, machine, 'echo "[$PPID]"; sleep 300')
  const [, supervisor] = await program.expect(/\[(\d+)\]/)
  process.kill(Number(supervisor), 'SIGKILL')
  await program.ended
  assert.equal((await machine.waitJob(program.id)).state, 'lost')
})

test('a job of the first release is listed, read live, watched and killed', async (t) => {
  const machine = await open('upgraded')
  const sibling = await machine.startJob({ command: 'true' })
  await machine.waitJob(sibling.id)
  const cwd = folderOf(sibling.id).replace(sibling.id, '0123abcd')
  fs.mkdirSync(cwd)
  const conversation = path.basename(cwd).split('.')[0]
  const supervisor = spawn('python3', ['-c', FIRST_SUPERVISOR, conversation], { cwd, stdio: ['pipe', 'pipe', 2] })
  t.after(() => supervisor.kill('SIGKILL'))
  await once(supervisor.stdout, 'data')

  const [job] = await machine.jobs()
  assert.deepEqual([job.command, job.state, job.tty, job.confined], ['old', 'running', undefined, undefined])
  const watching = machine.watchJob(job.id)
  const reader = attach(t, machine, job.id)
  for (const word of ['one', 'two']) {
    supervisor.stdin.write(`${word}\n`)
    await reader.expect(new RegExp(word))
  }
  await machine.killJob(job.id)
  assert.equal(await reader.ended, 'one\ntwo\n')
  assert.equal((await watching).state, 'killed')
})
