// `npm run bench [-- PARTS]`. Each part has a process of its own, so that one's heap does not weigh on the next.
const { spawnSync } = require('node:child_process')
const os = require('node:os')
const path = require('node:path')
const { build } = require('../scripts/build')
const { setUpBench } = require('../scripts/setup')

const PARTS = [
  'local', 'load', 'search', 'streams', 'ssh', 'docker', 'kubernetes', 'network', 'calls', 'tools', 'copy',
  'undo', 'audit', 'page',
]

const chosen = process.argv.length > 2 ? process.argv.slice(2) : PARTS
const unknown = chosen.find((part) => !PARTS.includes(part))
if (unknown) throw new Error(`there is no part "${unknown}"; choose from ${PARTS.join(', ')}`)

setUpBench()
build(['addon', 'runner'])
const [{ model }] = os.cpus()
console.log(`${os.availableParallelism()} × ${model}, Linux ${os.release()}, Node ${process.version}`)
for (const part of chosen) {
  console.log(`\n${part} (load average ${os.loadavg()[0].toFixed(1)})\n`)
  const { status } = spawnSync(process.execPath, [path.join(__dirname, `${part}.js`)], { stdio: 'inherit' })
  if (status !== 0) process.exitCode = 1
}
