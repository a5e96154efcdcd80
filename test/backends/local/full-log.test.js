// A job whose log cannot be written must not seem to have printed nothing.
const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { installRunner, startRunner } = require('../../support/bare-runner')
const { temporaryFolder, until } = require('../../support/service')
const { smallDisk } = require('../../support/small-disk')

const PRINTED = 50_000

for (const earlier of ['', 'before']) {
  test(`output that a full disk keeps out of ${earlier ? 'a begun' : 'an empty'} log counts as omitted`, async (t) => {
    const disk = smallDisk({ megabytes: 32 })
    const runner = await startRunner(t, [installRunner(path.join(disk, 'runner'))], { root: temporaryFolder() })
    const call = (method, params, input) => runner.call({ method, conversation: 'first', ...params }, input)
    const script = [
      `printf '${earlier}'`,
      ...earlier ? [`until grep -qs before ${disk}/runner/state/test/jobs/*/log; do sleep 0.02; done`] : [],
      `cat /dev/zero >${disk}/filler 2>/dev/null`,
      `head -c ${PRINTED} /dev/zero`,
    ].join('\n')
    const { reply: { id } } = await call('job.start', { scriptBytes: script.length, timeoutMs: 60_000 }, script)
    let log
    await until(async () => !(log = (await call('job.output', { id })).reply).running, 'the job to end')
    assert.ok(log.omitted > 0 && log.head >= earlier.length, JSON.stringify(log))
    assert.deepEqual([log.head + log.omitted, log.cursor], Array(2).fill(earlier.length + PRINTED))
  })
}
