// Imported before a script would run, it makes Node hand that script to shell-server.js instead.
import { Buffer } from 'node:buffer'
import { writeSync } from 'node:fs'
import { connect } from 'node:net'
import process from 'node:process'
import { createInterface } from 'node:readline'
import { buffer } from 'node:stream/consumers'

const { port, secret } = JSON.parse(process.env.TEST_SERVER_DETAILS)
const stdin = (await buffer(process.stdin)).toString('base64')
const socket = connect(port, '127.0.0.1')
socket.write(`${secret}${JSON.stringify({ script: process.argv[1], cwd: process.cwd(), env: process.env, stdin })}\n`)

for await (const line of createInterface(socket)) {
  const { stdout, stderr, status } = JSON.parse(line)
  if (status !== undefined) process.exit(status)
  writeSync(stdout ? 1 : 2, Buffer.from(stdout ?? stderr, 'base64'))
}
throw new Error('the shell server hung up')
