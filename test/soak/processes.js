// The processes of the soak's own PID namespace, which include those of its SSH server, cluster and sandboxes.
const fs = require('node:fs')

function describe(pid) {
  try {
    const [, name, state, parent] = /\((.*)\) (\S) (\d+)/s.exec(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'))
    const words = fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')
    const [program, role] = words
    const isRunner = /runner[^/]*$|chatluna-environment/.test(program)
    const line = `${pid} (${state}, child of ${parent}): ${JSON.stringify(words.join(' ').slice(0, 100))}`
    return [{ pid: Number(pid), parent: Number(parent), program, line, name: isRunner ? `runner ${role}` : name }]
  } catch {
    return [] // it has just ended
  }
}

const listProcesses = () => fs.readdirSync('/proc').filter((entry) => /^\d+$/.test(entry)).flatMap(describe)

/** The runners that serve a link, of those whose file is below `folder`. */
function runnersIn(folder) {
  return listProcesses().filter(({ name, program }) => name === 'runner serve' && program.startsWith(folder))
}

function signalAll(processes, signal) {
  for (const { pid } of processes) {
    try {
      process.kill(pid, signal)
    } catch (error) {
      if (error.code !== 'ESRCH') throw error
    }
  }
}

/** The cluster's servers and scripts inherit this variable, and its pods do not. */
function isOfCluster({ pid }) {
  try {
    return fs.readFileSync(`/proc/${pid}/environ`, 'utf8').includes('K8S_TOOLS=')
  } catch {
    return false // it has just ended
  }
}

/**
 * How many there are of each name. Left out are a live runner's pool of idle supervisors, the engine's own helpers,
 * which it can leave behind when it is killed, and the cluster's, which come and go.
 */
function countProcesses() {
  const all = listProcesses().filter((it) => !/^(containerd-shim|runc)/.test(it.name) && !isOfCluster(it))
  const servers = new Set(all.filter(({ name }) => name === 'runner serve').map(({ pid }) => pid))
  const counts = {}
  for (const { name, parent } of all) {
    if (name !== 'runner supervise' || !servers.has(parent)) counts[name] = (counts[name] ?? 0) + 1
  }
  return counts
}

const showProcesses = () => listProcesses().map(({ name, line }) => `${name} ${line}`).join('\n')

module.exports = { countProcesses, runnersIn, showProcesses, signalAll }
