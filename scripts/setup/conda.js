const path = require('node:path')
const { cached } = require('../lib/cache')
const { ScriptError, capture, hasProgram, log } = require('../lib/run')

/**
 * Installs a package from conda-forge into the cache, and returns its prefix.
 * @param {string} spec such as `nodejs=22`
 * @param {string[]} [options] more arguments for `micromamba create`
 */
function condaPackage(spec, options = []) {
  return cached(`tools/${spec.replace('=', '-')}`, [spec, options], (folder) => {
    if (!hasProgram('micromamba')) throw new ScriptError(`${spec} comes from conda-forge: put micromamba on the PATH`)
    log(`Installing ${spec} from conda-forge`)
    const channel = ['--override-channels', '--channel', 'conda-forge']
    capture(['micromamba', 'create', '--yes', '--prefix', path.join(folder, 'prefix'), ...channel, ...options, spec])
  }) + '/prefix'
}

/**
 * The path of another Node, installed on first use.
 * @param {number} major
 */
function nodeBinary(major) {
  return process.env[`TEST_NODE_${major}`] ?? path.join(condaPackage(`nodejs=${major}`), 'bin/node')
}

/** The prefix that has the programs of the tests' Kubernetes cluster, installed on first use. */
function kubernetesPrefix() {
  return condaPackage('kubernetes-server=1.34.3', ['kubernetes-client=1.34.3', 'etcd=3.4.16', 'cni-plugins=1.3.0'])
}

module.exports = { condaPackage, kubernetesPrefix, nodeBinary }
