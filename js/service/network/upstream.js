// The proxy that the bot itself goes through, which a sandbox's connections then take too.
/** @typedef {{ url: string, bypass?: string[] }} Upstream */

const VARIABLES = ['https_proxy', 'HTTPS_PROXY', 'all_proxy', 'ALL_PROXY', 'http_proxy', 'HTTP_PROXY']

/**
 * That of the HTTP service, or else of the plugin proxy-agent, without which Koishi uses neither.
 * @param {import('koishi').Context} ctx
 * @returns {string | undefined}
 */
function koishiProxy(ctx) {
  const [agent] = [...ctx.registry.values()].find(({ name }) => name === 'proxy-agent')?.children ?? []
  return agent && (Reflect.get(Object(ctx.get('http')?.config), 'proxyAgent') ?? agent.config?.proxyAgent)
}

/**
 * An address that the addon cannot use is passed on all the same, so that connections fail rather than go direct.
 * @param {string} address
 */
function withScheme(address) {
  return (address.includes('://') ? address : `http://${address}`).trim().replace(/^socks:/i, 'socks5h:')
}

/**
 * @param {import('koishi').Context} ctx
 * @param {NodeJS.ProcessEnv} env
 * @returns {Upstream | undefined}
 */
function upstreamOf(ctx, env = process.env) {
  const address = koishiProxy(ctx) || VARIABLES.map((name) => env[name]).find(Boolean)
  const bypass = (env.no_proxy || env.NO_PROXY || '').toLowerCase().split(/[\s,]+/).filter(Boolean)
  return address ? { url: withScheme(address), bypass: bypass.map((name) => name.replace(/^\*\./, '.')) } : undefined
}

module.exports = { upstreamOf }
