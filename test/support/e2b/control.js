// The stand-in's control plane. A route gets the call and the service, and gives `[status, body?, headers?]`.
const { Sandbox } = require('./sandbox')

const TEMPLATES = ['base', 'other']

const problem = (code, message, headers) => [code, { code, message }, headers]
const noRoute = () => problem(404, 'validation error: no matching operation was found')
const noSandbox = (id) => problem(404, `sandbox "${id}" doesn't exist or you don't have access to it`)

function refuseToRun(timeout, service) {
  if (!(timeout > 0) || timeout > service.maxRunS) return problem(400, 'Timeout is greater than the tier allows')
  const running = [...service.sandboxes.values()].filter(({ state }) => state === 'running')
  if (running.length < service.maxRunning) return undefined
  return problem(429, `you have reached the maximum number of concurrent E2B sandboxes (${service.maxRunning})`)
}

async function create({ json, isV2 }, service) {
  const request = isV2 ? { timeout: 300, ...json, secure: true } : { timeout: 15, ...json }
  if (!TEMPLATES.includes(request.templateID)) return problem(404, `template '${request.templateID}' not found`)
  if (request.network?.allowPublicTraffic === false && !request.secure) {
    return problem(400, 'You cannot create a sandbox without public access unless you enable secure envd access')
  }
  const refusal = refuseToRun(request.timeout, service)
  if (refusal) return refusal
  const sandbox = new Sandbox(request, service)
  await sandbox.vm.ready
  return [201, sandbox.connection()]
}

function list({ url: { searchParams } }, service) {
  const filter = decodeURIComponent(searchParams.get('metadata') ?? '').split('&').filter(Boolean)
    .map((pair) => pair.split('=').map(decodeURIComponent))
  const states = searchParams.get('state')?.split(',') ?? ['running', 'paused']
  const after = searchParams.get('nextToken')?.replace('after+/=', '') ?? ''
  const matching = [...service.sandboxes.values()]
    .filter(({ id, state }) => id > after && states.includes(state))
    .filter(({ request }) => filter.every(([key, value]) => request.metadata?.[key] === value))
    .sort((a, b) => a.id < b.id ? -1 : 1)
  const page = matching.slice(0, Math.min(Number(searchParams.get('limit') ?? 100), service.pageSize))
  const headers = matching.length > page.length ? { 'X-Next-Token': `after+/=${page.at(-1).id}` } : {}
  return [200, page.map((sandbox) => sandbox.listed()), headers]
}

async function connect({ sandbox, json: { timeout = 300 } }, service) {
  await sandbox.pausing
  if (sandbox.state === 'gone') return noSandbox(sandbox.id)
  if (sandbox.state === 'running') {
    if (Date.now() + timeout * 1000 > sandbox.endAt) sandbox.setTimeout(timeout)
    return [200, sandbox.connection()]
  }
  const refusal = refuseToRun(timeout, service)
  if (refusal) return refusal
  await sandbox.resume(timeout)
  return [201, sandbox.connection()]
}

function timeout({ sandbox, json }) {
  if (sandbox.state === 'paused') return noSandbox(sandbox.id)
  sandbox.setTimeout(json.timeout)
  return [204]
}

/** The snapshot is tied to the request, so it fails if the caller hangs up. */
async function pause({ sandbox, response }, service) {
  if (sandbox.state === 'paused') return problem(409, `sandbox '${sandbox.id}' is already paused`)
  const isSaved = await sandbox.pause(async () => await service.snapshot() && !response.destroyed)
  return isSaved ? [204] : problem(500, 'Error pausing sandbox')
}

async function kill({ sandbox }) {
  await sandbox.kill()
  return [204]
}

const get = ({ sandbox }) => [200, sandbox.detail()]

const ROUTES = [
  [/^POST (\/v2)?\/sandboxes$/, create],
  [/^GET \/v2\/sandboxes$/, list],
  [/^POST (\/v2)?\/sandboxes\/(?<id>[\w-]+)\/connect$/, connect],
  [/^POST \/sandboxes\/(?<id>[\w-]+)\/timeout$/, timeout],
  [/^POST \/sandboxes\/(?<id>[\w-]+)\/pause$/, pause],
  [/^GET \/sandboxes\/(?<id>[\w-]+)$/, get],
  [/^DELETE \/sandboxes\/(?<id>[\w-]+)$/, kill],
]

/** Names the call, and gives the function that answers it. */
function routeControl(call, service) {
  const line = `${call.method} ${call.url.pathname}`
  const [pattern, route] = ROUTES.find(([candidate]) => candidate.test(line)) ?? []
  function answer() {
    const isV2 = line.startsWith('POST /v2/')
    if (!route || (isV2 && !service.hasV2)) return noRoute()
    if (call.headers['x-api-key'] !== service.apiKey) return problem(401, 'Invalid API key')
    const id = pattern.exec(line).groups?.id
    const sandbox = service.sandboxes.get(id)
    return id && !sandbox ? noSandbox(id) : route({ ...call, isV2, sandbox }, service)
  }
  return { name: route?.name ?? 'unknown', answer }
}

module.exports = { problem, routeControl }
