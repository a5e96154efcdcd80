// Getting the runner into a real pod. test/native/loader.test.js has the loader's handling of files.
const assert = require('node:assert/strict')
const { execFile } = require('node:child_process')
const { createHash, randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { promisify } = require('node:util')
const { platform, prebuilds } = require('../../../js/native')
const { readRunner } = require('../../../js/service/runner-binaries')
const { startCluster } = require('../../support/cluster')
const { failureOf, sh } = require('../../support/files')
const { startService, temporaryFolder, until } = require('../../support/service')
const { startGateway } = require('./gateway')
const { adapterFor, nameOf } = require('./setup')

const run = promisify(execFile)
const [V4, V5] = ['v4.channel.k8s.io', 'v5.channel.k8s.io']
const FOLDER = '/.chatluna-environment/volume/uid-1000'
/** A command's parent is its supervisor, and that one's is the runner. */
const RUNNER_PID = '$(cut -d " " -f 4 /proc/$PPID/stat)'

let cluster
let runner
let count = 0
before(async () => {
  cluster = await startCluster()
  runner = await readRunner(platform)
})
after(() => cluster?.stop())

/** A bot behind a gateway, with a namespace of its own unless it is given one. The cluster's end removes its pods. */
async function startBot(t, { namespace, baseDir } = {}) {
  namespace ??= await cluster.makeNamespace(`test-${++count}`)
  const service = await startService({ baseDir })
  t.after(() => service.stop())
  const gateway = await startGateway(t, cluster, namespace)
  const { config, base, list } = namespace
  if (!baseDir) await service.environment.save({ ...config, network: true, kubeconfig: gateway.kubeconfig })
  const open = (conversation = 'one') => service.environment.open(config.name, conversation)
  return {
    gateway,
    namespace,
    service,
    open,
    /** With a new link. */
    reopen: () => service.reload().then(() => open()),
    uploads: () => gateway.execs.filter(({ sent }) => sent > runner.bytes.length).length,
    podOf: ({ id }) => cluster.api('GET', `${base}/pods/${nameOf(id)}`),
    removePod: ({ id }) => adapterFor(cluster, namespace).pause(id),
    loaders: async () => (await list('configmaps')).filter(({ binaryData }) => binaryData?.loader),
  }
}

/** Gives a sandbox a running pod with another spec, as an admission webhook could. */
async function changePod(bot, machine, change) {
  const { metadata: { name, labels, ownerReferences }, spec } = await bot.podOf(machine)
  await bot.removePod(machine)
  change(spec, spec.containers[0])
  await cluster.api('POST', `${bot.namespace.base}/pods`, { metadata: { name, labels, ownerReferences }, spec })
  await until(async () => (await bot.podOf(machine)).status.phase === 'Running', 'the changed pod')
}

/** Runs a bot whose runner and loader differ from ours, until it has started a job. Gives that job's id. */
async function runEarlierRelease(baseDir, config) {
  const earlier = temporaryFolder()
  fs.cpSync(prebuilds, earlier, { recursive: true })
  for (const part of ['runner', 'loader']) fs.appendFileSync(path.join(earlier, part, platform), 'earlier')
  const script = `(async () => {
    const [baseDir, config] = JSON.parse(process.argv[1])
    const service = await require(${JSON.stringify(require.resolve('../../support/service'))}).startService({ baseDir })
    await service.environment.save(config)
    const machine = await service.environment.open(config.name, 'one')
    const { id } = await machine.startJob({ command: 'until [ -e go ]; do sleep 0.1; done; echo survived' })
    await service.stop()
    console.log(id)
  })()`
  const env = { ...process.env, CHATLUNA_ENVIRONMENT_PREBUILDS: earlier }
  const { stdout } = await run(process.execPath, ['-e', script, JSON.stringify([baseDir, config])], { env })
  return stdout.trim().split('\n').at(-1)
}

describe('the loader', { concurrency: true }, () => {
  test('is the first process: it reaps orphans and ends on SIGTERM, and a new pod needs no upload', async (t) => {
    const bot = await startBot(t)
    const machine = await bot.open()
    assert.equal(await sh(machine, 'tr "\\0" " " < /proc/1/cmdline'), '/.chatluna-environment/loader init ')
    const [{ immutable, binaryData }] = await bot.loaders()
    assert.equal(immutable, true)
    assert.equal(binaryData.loader, fs.readFileSync(path.join(prebuilds, 'loader', platform), 'base64'))

    const { metadata: { name, uid } } = await bot.podOf(machine)
    const exec = (script) => cluster.kubectl(['exec', '-n', bot.namespace.name, name, '--', 'sh', '-c', script])
    const orphan = (await exec('sleep 0.2 > /dev/null 2>&1 & echo $!')).trim()
    await until(async () => await sh(machine, `ls /proc | grep -cx ${orphan} || true`) === '0\n', 'the orphan to go')

    // The pod's status still says that it runs when the next call comes.
    await assert.rejects(machine.exec({ command: 'kill 1; sleep 600' }), { code: 'OUTCOME_UNKNOWN' })
    assert.equal(await sh(machine, 'echo back'), 'back\n')
    assert.notEqual((await bot.podOf(machine)).metadata.uid, uid)
    assert.equal(bot.uploads(), 1)
  })

  test('replaces a copy that the sandbox damaged or that was cut short, and jobs go on', async (t) => {
    const bot = await startBot(t)
    const machine = await bot.open()
    const job = await machine.startJob({ command: 'sleep 600' })
    const copy = `runner-${runner.hash}`
    const damage = `cd ${FOLDER}; cp ${copy} x; echo x | dd of=x bs=1 seek=99999 conv=notrunc; mv x ${copy}`
    await assert.rejects(machine.exec({ command: `${damage}; kill -KILL ${RUNNER_PID}; sleep 600` }))

    bot.gateway.onExec = (request) => void (request.cutAfter = 300_000)
    await assert.rejects(bot.reopen(), { code: 'UNREACHABLE', reason: 'net.lost' })
    bot.gateway.onExec = () => {}
    const again = await bot.reopen()
    await until(async () => await sh(again, `ls ${FOLDER}`) === `${copy}\nstate\n`, 'the draft to go')
    assert.equal(await sh(again, `sha256sum < ${FOLDER}/${copy} | cut -c -32`), `${runner.hash}\n`)
    assert.deepEqual((await again.jobs()).map(({ id, state }) => [id, state]), [[job.id, 'running']])
  })

  test('needs no writable root or volume, and nothing of the image', async (t) => {
    const bot = await startBot(t)
    const machine = await bot.open()
    await changePod(bot, machine, (spec, { securityContext, volumeMounts }) => {
      securityContext.readOnlyRootFilesystem = true
      // Full at the first upload.
      spec.volumes.push({ name: 'small', emptyDir: { medium: 'Memory', sizeLimit: '512Ki' } })
      Object.assign(volumeMounts.find(({ subPath }) => subPath === 'runner'), { name: 'small', subPath: undefined })
    })
    const program = `tr "\\0" " " < /proc/${RUNNER_PID}/cmdline; touch /tmp/x 2>&1 || true`
    assert.match(await sh(await bot.reopen(), program), /^\/.chatluna-environment\/uid-1000\/runner-.*Read-only/)
    const [{ warnings }] = await bot.service.environment.list().then((all) => all.filter((it) => it.name === 'cluster'))
    const message = '/.chatluna-environment/volume is full'
    assert.deepEqual(warnings, [{ reason: 'kubernetes.state-not-kept', message }])

    await changePod(bot, machine, (spec, { volumeMounts }) => {
      spec.volumes.push({ name: 'nothing', emptyDir: {} })
      volumeMounts.push({ name: 'nothing', mountPath: '/bin' })
    })
    // Only the runner gives this reason.
    await assert.rejects(bot.reopen(), { reason: 'command.no-shell' })
  })

  test('of an earlier release takes the new runner, and only that release\'s ConfigMap goes', async (t) => {
    const other = await startBot(t)
    const { namespace } = other
    const baseDir = temporaryFolder()
    const config = { ...namespace.config, network: true }
    const [jobId] = await Promise.all([runEarlierRelease(baseDir, config), other.open()])
    const names = async () => (await other.loaders()).map(({ metadata }) => metadata.name)
    const earlier = await names()
    assert.equal(earlier.length, 2)

    const bot = await startBot(t, { namespace, baseDir })
    await bot.open('two')
    const { spec } = await other.podOf(await other.open())
    const now = await names()
    assert.equal(now.length, 2)
    const others = spec.volumes.flatMap(({ configMap }) => configMap?.name ?? [])
    assert.deepEqual(now.filter((name) => earlier.includes(name)), others)

    const machine = await bot.open()
    assert.equal(await sh(machine, `ls ${FOLDER}; touch go`), `runner-${runner.hash}\nstate\n`)
    assert.equal((await machine.waitJob(jobId)).exitCode, 0)
    assert.equal((await machine.jobOutput(jobId)).output, 'survived\n')
  })

  test('for another processor is explained', async (t) => {
    const bot = await startBot(t)
    const machine = await bot.open()
    const [{ metadata: { name }, binaryData }] = await bot.loaders()
    const MACHINE_FIELD = 18
    const foreign = Buffer.from(binaryData.loader, 'base64').fill(0xee, MACHINE_FIELD, MACHINE_FIELD + 2)
    const loader = foreign.toString('base64')
    await bot.removePod(machine)
    await cluster.api('DELETE', `${bot.namespace.base}/configmaps/${name}`)
    await cluster.api('POST', `${bot.namespace.base}/configmaps`, { metadata: { name }, binaryData: { loader } })
    await assert.rejects(bot.reopen(), { code: 'UNSUPPORTED', reason: 'kubernetes.wrong-processor' })
  })

  test('that may not be executed is explained', async (t) => {
    const bot = await startBot(t)
    bot.gateway.editBody = (body) => body.replace(`"defaultMode":${0o555}`, `"defaultMode":${0o444}`)
    await assert.rejects(bot.open(), { code: 'UNSUPPORTED', reason: 'kubernetes.noexec' })
  })

  test('is reached over v4, or else v5, and both carry bytes unchanged', async (t) => {
    const bot = await startBot(t)
    const bytes = randomBytes(3 * 1024 * 1024)
    await (await bot.open()).write('four', bytes)
    assert.deepEqual(bot.gateway.execs.map(({ protocol }) => protocol), [V4])

    bot.gateway.onExec = ({ headers }) => {
      if (headers['sec-websocket-protocol'] === V4) headers['sec-websocket-protocol'] = 'v0.channel.k8s.io'
    }
    const machine = await bot.reopen()
    assert.deepEqual(bot.gateway.execs.map(({ protocol }) => protocol), [V4, V4, V5])
    await machine.write('five', bytes)
    assert.ok(bytes.equals(await machine.read('four')))
    assert.equal(await sh(machine, 'sha256sum < five'), `${createHash('sha256').update(bytes).digest('hex')}  -\n`)
  })

  test('that cannot be reached gives the true reason, and its pod is left alone', async (t) => {
    const bot = await startBot(t)
    const machine = await bot.open()
    const { metadata: { name, uid } } = await bot.podOf(machine)
    const failureWith = async (onExec) => {
      bot.gateway.onExec = onExec
      const { reason, message } = await failureOf(bot.reopen())
      return `${reason}: ${message}`
    }
    const replace = (from, to) => (request) => void (request.url = request.url.replace(from, to))
    const reply = (status, rest) => () => `HTTP/1.1 ${status} No\r\n${rest}`

    assert.match(await failureWith(({ headers }) => void (headers.authorization += 'x')), /^kubernetes.unauthorized/)
    assert.match(await failureWith(replace(bot.namespace.name, 'default')), /^kubernetes.forbidden.*pods\/exec/)
    assert.match(await failureWith(replace(name, 'absent')), /^kubernetes.not-running.*"absent" not found/)
    assert.match(await failureWith(({ headers }) => void delete headers.upgrade), /^kubernetes.no-stream/)
    assert.match(
      await failureWith(({ headers }) => void (headers['sec-websocket-key'] = randomBytes(16).toString('base64'))),
      /^kubernetes.no-stream.*another key/,
    )
    assert.match(
      await failureWith(reply(502, 'Transfer-Encoding: chunked\r\n\r\nb\r\nBad Gateway\r\n')),
      /^kubernetes.no-stream: start the runner: Bad Gateway \(HTTP 502\)$/,
    )
    assert.match(
      await failureWith(reply(500, 'Content-Length: 21\r\n\r\nerror dialing backend')),
      /^kubernetes.exec-failed.*error dialing backend/,
    )
    assert.equal((await bot.podOf(machine)).metadata.uid, uid)
  })

  for (const protocol of [V4, V5]) {
    test(`in a container that has not started is not taken for a runner, over ${protocol}`, async (t) => {
      const bot = await startBot(t)
      const machine = await bot.open()
      const { metadata: { name }, spec } = await bot.podOf(machine)
      const [{ securityContext }] = spec.containers
      const containers = [{ name: 'sandbox', image: 'absent:test', imagePullPolicy: 'Never', securityContext }]
      const waiting = { metadata: { name: 'waiting' }, spec: { securityContext: spec.securityContext, containers } }
      await cluster.api('POST', `${bot.namespace.base}/pods`, waiting)
      bot.gateway.onExec = (request) => {
        request.url = request.url.replace(name, 'waiting')
        const isWanted = request.headers['sec-websocket-protocol'] === protocol
        if (!isWanted) return 'HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n'
      }
      await assert.rejects(bot.reopen(), { reason: 'kubernetes.not-running', message: /container not found/ })
    })
  }

  test('that cannot start the runner twice gets a new pod', async (t) => {
    const bot = await startBot(t)
    const machine = await bot.open()
    const { uid } = (await bot.podOf(machine)).metadata
    let failures = 2
    bot.gateway.onExec = (request) => {
      if (failures-- > 0) request.url = request.url.replace('command=serve', 'command=nothing')
    }
    assert.equal(await sh(await bot.reopen(), 'echo fine'), 'fine\n')
    assert.notEqual((await bot.podOf(machine)).metadata.uid, uid)
    assert.equal((await bot.open()).takeSleepNotice(), true)

    bot.gateway.onExec = (request) => void (request.url = request.url.replace('%2Floader', '%2Fabsent'))
    await assert.rejects(bot.reopen(), { reason: 'kubernetes.runner-failed', message: /absent/ })
  })
})

// It comes last, since it changes the node.
test('volumes that are mounted noexec are explained', async (t) => {
  const isKubelet = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(`kubelet\0--config\0${cluster.folder}/`)
    } catch {
      return false
    }
  }
  const kubelet = fs.readdirSync('/proc').find(isKubelet)
  await run('nsenter', [`--target=${kubelet}`, '--mount', '--pid', 'mount', '-o', 'remount,bind,noexec', '/var/lib'])
  const bot = await startBot(t)
  // This runc drops the flag from a mount that it makes read-only, so the loader still runs.
  await changePod(bot, await bot.open(), ({ volumes }) => {
    Object.assign(volumes.find((it) => it.persistentVolumeClaim), { persistentVolumeClaim: undefined, emptyDir: {} })
  })
  const message = /volume does not allow execution; .*environment does not allow execution$/
  await assert.rejects(bot.reopen(), { code: 'UNSUPPORTED', reason: 'kubernetes.noexec', message })
})
