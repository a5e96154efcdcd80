// @ts-nocheck: the benchmarks import it, and tests have no annotations
// A real Docker or Podman engine and a registry, in their own network, mount and PID namespaces, so many can run.
// A keeper process outlives the test, however that ends, and removes their processes, cgroups and files.
const { execFile, spawn } = require('node:child_process')
const { randomUUID } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { promisify } = require('node:util')
const Docker = require('dockerode')

const run = promisify(execFile)
const IMAGE = 'busybox:test'
const REGISTRY = '127.0.0.1:5000'
const START_TIMEOUT_MS = 120_000
/** TEST_DOCKER_PATH has the programs of another engine. */
const env = { PATH: [process.env.TEST_DOCKER_PATH, '/usr/sbin:/usr/bin:/sbin:/bin'].filter(Boolean).join(':') }

// $1 is the folder. Docker's cgroups have its name, and Podman's a container's. PID 1 is a shell, which reaps orphans.
// The engine syncs its records often, so they live in memory. Layers there would count as a sandbox's memory.
const KEEPER = `
unshare --mount --net --pid --fork --kill-child --mount-proc sh -ec '
  for folder in /run /opt /etc/docker /dev/shm; do [ ! -d $folder ] || mount -t tmpfs tmpfs $folder; done
  mkdir "$1/data" "$1/layers"
  mount -t tmpfs tmpfs "$1/data"
  mkdir "$1/data/overlay2"
  ip link set lo up
  echo ready
  while :; do sleep 3600 & wait; done' init "$1" &
echo $! > "$1/namespaces"
exec > /dev/null 2>&1
cat
kill -KILL $!
names="\${1##*/} $(ls "$1/layers/overlay-containers" | grep -Ex '[0-9a-f]{64}')"
cgroups() { for name in $names; do find /sys/fs/cgroup -depth -type d -path "*$name*"; done; }
for attempt in $(seq 600); do
  for cgroup in $(cgroups); do
    [ ! -e $cgroup/freezer.state ] || echo THAWED > $cgroup/freezer.state
    rmdir $cgroup
  done
  rm -rf "$1" && [ -z "$(cgroups)" ] && break
  sleep 0.1
done`

const ROOT_FILES = {
  'etc/passwd': 'root:x:0:0::/root:/bin/sh\napp:x:1234:2345::/home/app:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n',
  'etc/group': 'root:x:0:\napp:x:2345:\nnogroup:x:65534:\n',
}

/** A tar file of a BusyBox system. A file whose content is null is left out. */
async function packRootFolder(parent, files) {
  const root = fs.mkdtempSync(path.join(parent, 'image-'))
  for (const folder of ['bin', 'etc', 'root', 'tmp']) fs.mkdirSync(path.join(root, folder))
  fs.chmodSync(root, 0o755)
  fs.chmodSync(path.join(root, 'tmp'), 0o1777)
  fs.copyFileSync('/usr/bin/busybox', path.join(root, 'bin/busybox'))
  for (const applet of (await run('busybox', ['--list'])).stdout.split('\n')) {
    if (applet && applet !== 'busybox') fs.symlinkSync('busybox', path.join(root, 'bin', applet))
  }
  for (const [name, content] of Object.entries({ ...ROOT_FILES, ...files })) {
    if (content === null) continue
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true })
    fs.writeFileSync(path.join(root, name), content)
  }
  await run('tar', ['-cf', `${root}.tar`, '-C', root, '.'])
  return `${root}.tar`
}

/** Waits for the end of an import, a build or a push. */
async function follow(docker, stream) {
  const events = await promisify(docker.modem.followProgress.bind(docker.modem))(await stream)
  const failure = events.find((event) => event.error)
  if (failure) throw new Error(failure.error)
}

async function startKeeper(folder) {
  const keeper = spawn('sh', ['-c', KEEPER, 'keeper', folder], { env, detached: true })
  let log = ''
  keeper.stderr.on('data', (text) => log += text)
  const exited = once(keeper, 'exit')
  const stop = async () => {
    keeper.stdin.end()
    await exited
  }
  const [output] = await Promise.race([once(keeper.stdout, 'data'), once(keeper.stdout, 'end')])
  if (!output) {
    await stop()
    throw new Error(`The engine's namespaces could not be made (that needs root):\n${log}`)
  }
  const namespaces = `/proc/${fs.readFileSync(path.join(folder, 'namespaces'), 'utf8').trim()}/ns`
  const enter = [`--mount=${namespaces}/mnt`, `--net=${namespaces}/net`, `--pid=${namespaces}/pid_for_children`]
  return { enter, stop }
}

/** Starts a server in the namespaces, and resolves once `probe` does. */
async function startServer(enter, command, probe) {
  const child = spawn('nsenter', [...enter, ...command], { env, stdio: ['ignore', 'ignore', 'pipe'] })
  let log = ''
  child.stderr.on('data', (text) => log = (log + text).slice(-8000))
  const exited = once(child, 'exit')
  const deadline = Date.now() + START_TIMEOUT_MS
  while (!await probe().then(() => true, () => false)) {
    if (child.exitCode !== null || Date.now() > deadline) throw new Error(`${command[0]} did not start:\n${log}`)
    await sleep(50)
  }
  return { exited }
}

async function dockerCommand(folder, socket, enter) {
  // Each time, since the engine unmounts it when it shuts down, though not when it is killed.
  const script = 'mountpoint -q "$2" || mount --bind "$1" "$2"'
  await run('nsenter', [...enter, 'sh', '-c', script, 'sh', `${folder}/layers`, `${folder}/data/overlay2`], { env })
  const settings = path.join(folder, 'daemon.json')
  fs.writeFileSync(settings, '{}')
  return [
    'dockerd', '--config-file', settings, '--host', `unix://${socket}`, '--data-root', path.join(folder, 'data'),
    '--pidfile', '/run/dockerd.pid', '--cgroup-parent', path.basename(folder),
    '--exec-opt', 'native.cgroupdriver=cgroupfs', '--iptables=false', '--ip6tables=false', '--log-level', 'warn',
  ]
}

async function podmanCommand(folder, socket, enter) {
  await run('nsenter', [...enter, 'mount', '-t', 'tmpfs', 'tmpfs', '/var/lib'], { env }) // it keeps a cache there
  const [settings, registries] = ['containers.conf', 'registries.conf'].map((name) => path.join(folder, name))
  // Its own defaults are above what a container that runs the tests may allow.
  fs.writeFileSync(settings, '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n')
  fs.writeFileSync(registries, `[[registry]]\nlocation = "${REGISTRY}"\ninsecure = true\n`)
  return [
    'env', `CONTAINERS_CONF=${settings}`, `CONTAINERS_REGISTRIES_CONF=${registries}`,
    'podman', '--root', path.join(folder, 'layers'), '--storage-driver', 'overlay', '--cgroup-manager', 'cgroupfs',
    '--events-backend', 'none', '--network-config-dir', '/run/networks',
    'system', 'service', '--time=0', `unix://${socket}`,
  ]
}

/** Starts a web server on the engine's own loopback, and resolves once it answers. */
function startWebServer(enter, command, address) {
  const probe = () => run('nsenter', [...enter, 'busybox', 'wget', '-qO-', `http://${address}/`], { env })
  return startServer(enter, command, probe)
}

/** All registries of an engine have the same images. */
function startRegistry(folder, enter, addr = REGISTRY, auth = undefined) {
  const settings = path.join(folder, `registry-${addr}.yml`)
  const storage = { filesystem: { rootdirectory: path.join(folder, 'registry') } }
  fs.writeFileSync(settings, JSON.stringify({ version: '0.1', storage, auth, http: { addr } }))
  return startWebServer(enter, ['docker-registry', 'serve', settings], addr)
}

async function startEngineWith(commandFor, { parent = os.tmpdir() } = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(parent, 'dockerd-')))
  const socket = path.join(folder, 'docker.sock')
  const docker = new Docker({ socketPath: socket, host: undefined, protocol: 'http' })
  const { enter, stop } = await startKeeper(folder)
  let engine, registry

  const startEngine = async () => startServer(enter, await commandFor(folder, socket, enter), () => docker.ping())

  /** `changes` are Dockerfile lines, such as `USER app`. `files` are by path, without the leading slash. */
  async function makeImage(name, { changes = [], files = {} } = {}) {
    const archive = await packRootFolder(folder, files)
    const options = { repo: name, ...changes.length && { changes: changes.join('\n') } }
    await follow(docker, docker.importImage(archive, options))
    return name
  }

  try {
    engine = await startEngine()
    await makeImage(IMAGE)
  } catch (error) {
    await stop()
    throw error
  }

  return {
    /** A MachineConfig. */
    config: { name: 'docker', kind: 'docker', image: IMAGE, host: `unix://${socket}` },
    socket,
    /** Paths in it are the same for the engine, so they can be mounted. */
    folder,
    /** A dockerode client, to look and to interfere behind the plugin's back. */
    docker,
    makeImage,

    /** Makes an image that only the registry has. Gives its name, and the file that holds its layer there. */
    async publishImage(name, { files } = {}) {
      await (registry ??= startRegistry(folder, enter))
      // Images that are packed in the same second would share their layer, and a pull would download nothing.
      const unique = { 'etc/image-id': randomUUID() }
      const image = docker.getImage(await makeImage(`${REGISTRY}/${name}`, { files: { ...files, ...unique } }))
      await follow(docker, image.push({ authconfig: {} }))
      await image.remove()
      const [repository, tag = 'latest'] = name.split(':')
      const url = `http://${REGISTRY}/v2/${repository}/manifests/${tag}`
      const accept = 'Accept: application/vnd.docker.distribution.manifest.v2+json'
      const { stdout } = await run('nsenter', [...enter, 'busybox', 'wget', '-qO-', '--header', accept, url], { env })
      const hash = JSON.parse(stdout).layers[0].digest.replace('sha256:', '')
      const blobs = path.join(folder, 'registry/docker/registry/v2/blobs/sha256')
      return { image: `${REGISTRY}/${name}`, layerFile: path.join(blobs, hash.slice(0, 2), hash, 'data') }
    },

    /** Starts a registry at `address` that gives the published images only to this login. */
    async startPrivateRegistry(address, username, password) {
      const { stdout: hash } = await run('perl', ['-e', 'print crypt $ARGV[0], q($2b$04$) . q(.) x 22', password])
      const file = path.join(folder, `htpasswd-${address}`)
      fs.writeFileSync(file, `${username}:${hash}\n`)
      await startRegistry(folder, enter, address, { htpasswd: { realm: 'test', path: file } })
    },

    /** Serves a folder at `address`, which only the engine and its builds can reach. It needs an index.html. */
    serveFolder: (files, address) => startWebServer(enter, ['busybox', 'httpd', '-fp', address, '-h', files], address),

    /** Every container, with the state `running`, `paused` or `stopped`. */
    async containers() {
      const all = await docker.listContainers({ all: true })
      return all.map(({ Id, State }) => ({ id: Id, state: ['running', 'paused'].includes(State) ? State : 'stopped' }))
    },

    /** Docker only. Ends the engine with the signal, awaits `meanwhile`, and starts it again. */
    async restart(meanwhile = () => {}, signal = 'TERM') {
      await run('nsenter', [...enter, 'sh', '-c', `kill -${signal} $(cat /run/dockerd.pid)`], { env })
      await engine.exited
      try {
        await meanwhile()
      } finally {
        engine = await startEngine()
      }
    },
    stop,
  }
}

/** @param {{ parent?: string }} [options] The folder that gets all of the engine's files. */
const startDockerd = (options) => startEngineWith(dockerCommand, options)
const startPodman = () => startEngineWith(podmanCommand)

module.exports = { follow, packRootFolder, startDockerd, startPodman }
