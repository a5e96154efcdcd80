// A local machine straight on the addon, with no Koishi, and any program as its runner.
const fs = require('node:fs')
const path = require('node:path')
const { AddonHandle } = require('../../js/service/addon-handle')
const { callRunner } = require('../../js/service/machine/call')
const { commandMethods } = require('../../js/service/machine/commands')
const { fileMethods } = require('../../js/service/machine/files')
const { jobMethods } = require('../../js/service/machine/jobs')
const { installLocalRunner } = require('../../js/service/kinds/local/runner')

/** With `script`, a shell script stands in for the runner. `session` is added to the `hello`. */
async function bareMachine(folder, script, session) {
  let runnerPath = path.join(folder, 'stand-in')
  if (script) fs.writeFileSync(runnerPath, `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  else runnerPath = await installLocalRunner(path.join(folder, 'runner'))

  const hello = { method: 'hello', root: path.join(folder, 'work'), createRoot: true, scope: 'bare', ...session }
  const backend = { runnerPath, environment: [`PATH=${process.env.PATH}`, `HOME=${folder}`] }
  const events = []
  const handle = new AddonHandle({
    settings: async () => JSON.stringify({ kind: 'local', backend, hello: JSON.stringify(hello) }),
    sandboxes: () => [],
    egress: () => 'null',
    onEvent: (event) => events.push(event),
  })
  const client = {
    call: (...call) => handle.with((machine) => callRunner({ machine, conversation: 'c' }, ...call)),
    noteJob() {},
  }
  return {
    ...commandMethods(client),
    ...jobMethods(client),
    ...fileMethods(client),
    client,
    events,
    handle,
    linksOpened: () => events.filter((event) => event.type === 'link' && event.facts).length,
    detach: () => handle.detach(),
  }
}

module.exports = { bareMachine }
