// A bot for a test to kill. It leaves a file in a conversation's sandbox, starts a job, and reports both.
const { startService } = require('../support/service')

async function main(baseDir, name, conversation) {
  const { environment } = await startService({ baseDir })
  const machine = await environment.open(name, conversation)
  await machine.write('mark', conversation)
  const job = await machine.startJob({ command: 'while [ ! -e done ]; do sleep 0.05; done; exit 3' })
  process.send({ id: machine.id, jobId: job.id })
}

process.on('disconnect', () => process.exit(1))
void main(...process.argv.slice(2))
