// A downloader fetches from the soak's web server in a sandbox that has no network of its own. The server checks that
// no request comes twice, and none for a host that is not allowed.
const assert = require('node:assert/strict')
const { failure } = require('../client')
const { Member } = require('./member')

const LARGE_BYTES = 1_000_000
const FORBIDDEN_ONE_IN = 6

class Downloader extends Member {
  restMs = 600
  #client
  #web

  constructor(crew, conversation, web) {
    super(crew, `${conversation}-downloader`)
    this.#client = crew.client('network', conversation)
    this.#web = web
  }

  step() {
    return this.random.below(FORBIDDEN_ONE_IN) === 0 ? this.#tryForbidden() : this.#download()
  }

  #get(url) {
    return this.#client.call('exec', { command: `wget -qO- ${url}`, maxOutputBytes: 2 * LARGE_BYTES })
  }

  async #download() {
    const size = 2 + this.random.below(this.random.below(10) === 0 ? LARGE_BYTES : 20_000)
    const { url, body } = this.#web.offer(this.newToken(), size)
    const { exitCode, signal, stdout, stderr } = await this.#get(url)
    assert.ok(body.startsWith(stdout), `${url} came with wrong bytes`)
    if (exitCode !== 0) throw failure('DOWNLOAD', signal ?? stderr)
    assert.equal(stdout.length, body.length, `${url} was cut short, and passed for whole`)
    this.passed('a download is exact')
  }

  async #tryForbidden() {
    const { signal, stderr } = await this.#get(this.#web.forbiddenUrl)
    if (!stderr.includes('is not among the sandbox\'s allowed hosts')) throw failure('DOWNLOAD', signal ?? stderr)
    this.passed('another host is refused')
  }
}

module.exports = { Downloader }
