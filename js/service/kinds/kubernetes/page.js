const fs = require('node:fs')
const path = require('node:path')
const { ACCESS, COMMANDS, HOSTS, ISOLATED, NAME, UNDO, number, required, text, toggle } = require('../form')
const { DEFAULT_DISK_MB, DEFAULT_ROOT } = require('./fields')
const { DEFAULT_NAMESPACE } = require('./source')

/** A ship's wheel. */
const WHEEL = 'M12 5.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM12 2.5v19M3.8 7.25l16.4 9.5M3.8 16.75l16.4-9.5'

/** @param {string} name */
const read = (name) => fs.readFileSync(path.join(__dirname, name), 'utf8').replaceAll('\r', '')

/** In a shell of its own, so that a failure ends the script and not the operator's session. */
const setupScript = `sh <<'SCRIPT'
kubectl apply -f - >&2 <<'MANIFEST' || exit
${read('manifest.yaml')}MANIFEST
${read('print-kubeconfig.sh')}SCRIPT
`

/** @type {import('../types').KindPage} */
module.exports = {
  icon: { path: WHEEL, color: '#5b7ff0' },
  riskTone: 'info',
  setupScript,
  basic: [
    NAME,
    required(text('image', 'python:3.12-slim')),
    { name: 'kubeconfig', type: 'secretText' },
    text('kubeconfigPath'),
    toggle('network', false),
    HOSTS.names,
  ],
  advanced: [
    text('context'),
    text('namespace', DEFAULT_NAMESPACE),
    text('root', DEFAULT_ROOT),
    HOSTS.ranges,
    ...ACCESS,
    number('memoryMb', 1024),
    number('diskMb', DEFAULT_DISK_MB),
    number('cpus', 1),
    text('arch', 'x64'),
    text('user', '1000'),
    text('storageClass'),
    text('runtime'),
    text('pullSecret'),
    ...ISOLATED,
    number('spares', 0),
    ...UNDO,
    ...COMMANDS,
  ],
}
