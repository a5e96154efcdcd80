// The adapter of test/lifecycle, over the control plane's own routes. So it also fits the real service.

/** `isOurs` picks from the service's list the sandboxes that a test may see. */
function adapterFor({ config, stop = () => {} }, isOurs = () => true) {
  async function call(method, path) {
    const response = await fetch(config.apiUrl + path, { method, headers: { 'X-API-Key': config.apiKey } })
    const text = await response.text()
    if (!response.ok) throw new Error(`${method} ${path}: HTTP ${response.status}: ${text}`)
    return { body: text && JSON.parse(text), nextToken: response.headers.get('x-next-token') }
  }

  async function sandboxes(token) {
    const page = token ? `&nextToken=${encodeURIComponent(token)}` : ''
    const { body, nextToken } = await call('GET', `/v2/sandboxes?state=running,paused${page}`)
    const found = body.filter(isOurs).map(({ sandboxID, state }) => ({ id: sandboxID, state }))
    return nextToken ? [...found, ...await sandboxes(nextToken)] : found
  }

  return {
    config,
    canStop: false,
    sandboxes: () => sandboxes(),
    pause: (id) => call('POST', `/sandboxes/${id}/pause`),
    remove: (id) => call('DELETE', `/sandboxes/${id}`),
    stop,
  }
}

module.exports = { adapterFor }
