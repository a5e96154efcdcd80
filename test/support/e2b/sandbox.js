// One sandbox of the stand-in: its record, its clock and its processes.
const { randomBytes } = require('node:crypto')
const { startVm } = require('./vm')

class Sandbox {
  state = 'running'
  /** Those that envd started, by pid. */
  processes = new Map()
  /** The replies that are streaming. A pause cuts them. */
  streams = new Set()
  vm = startVm()
  /** The last pause, which may still be saving. */
  pausing
  #hasSnapshot = false
  #timer

  /** `request` is the body of the create. `service` has the options of the stand-in, and its `sandboxes`. */
  constructor(request, service) {
    this.id = service.newId()
    this.request = request
    this.service = service
    this.token = request.secure ? randomBytes(32).toString('hex') : undefined
    this.startedAt = Date.now()
    this.setTimeout(request.timeout)
    service.sandboxes.set(this.id, this)
  }

  /** Clamped to the tier's longest run without a word, as the service does. */
  setTimeout(seconds) {
    this.endAt = Math.min(Date.now() + seconds * 1000, this.startedAt + this.service.maxRunS * 1000)
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.expire(), this.endAt - Date.now())
  }

  expire() {
    return this.request.autoPause ? this.pause() : this.kill()
  }

  /** Ends the streams without their last envelope. */
  cutStreams() {
    for (const response of this.streams) response.destroy()
  }

  /** The VM stops whether it can be saved or not. If not, only the previous snapshot is left. Resolves to which. */
  pause(canSave = () => true) {
    clearTimeout(this.#timer)
    this.state = 'paused'
    this.cutStreams()
    return this.pausing = this.#save(canSave)
  }

  async #save(canSave) {
    await this.vm.freeze()
    const isSaved = await canSave()
    if (isSaved) await this.vm.save()
    else if (this.#hasSnapshot) await this.vm.restore()
    else await this.kill()
    this.#hasSnapshot ||= isSaved
    return isSaved
  }

  resume(seconds) {
    this.state = 'running'
    this.startedAt = Date.now()
    this.setTimeout(seconds)
    return this.vm.thaw()
  }

  async kill() {
    clearTimeout(this.#timer)
    this.state = 'gone'
    this.service.sandboxes.delete(this.id)
    this.cutStreams()
    await this.vm.destroy()
  }

  /** The reply to a create or connect. */
  connection() {
    const { envdVersion, domain = null } = this.service
    const ids = { sandboxID: this.id, templateID: this.request.templateID, clientID: 'standin' }
    return { ...ids, envdVersion, domain, envdAccessToken: this.token, trafficAccessToken: null }
  }

  listed() {
    const { sandboxID, templateID, clientID, envdVersion } = this.connection()
    const times = { startedAt: new Date(this.startedAt), endAt: new Date(this.endAt) }
    const size = { cpuCount: 2, memoryMB: 512, diskSizeMB: 1024 }
    const { state, request: { metadata } } = this
    return { sandboxID, templateID, clientID, envdVersion, state, metadata, ...times, ...size }
  }

  detail() {
    const { network, autoPause, allow_internet_access: allowInternetAccess = true } = this.request
    const lifecycle = { onTimeout: autoPause ? 'pause' : 'kill', autoResume: false }
    return { ...this.connection(), ...this.listed(), allowInternetAccess, network, lifecycle }
  }
}

module.exports = { Sandbox }
