// The proxy that the bot itself goes through, which a sandbox's connections then take too.
/** @typedef {{ url: string, bypass?: string[] }} Upstream */

const VARIABLES = ['https_proxy', 'HTTPS_PROXY', 'all_proxy', 'ALL_PROXY', 'http_proxy', 'HTTP_PROXY']

/**
 * That of the HTTP service, or else of the plugin proxy-agent, without which Koishi uses neither.
 * @param {import('koishi').Context} ctx
 * @param {import('koishi').ForkScope | undefined} agent
 * @returns {string | undefined}
 */
function koishiProxy(ctx, agent) {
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
 * Gives the function that reads the settings as they are now. Each call to a sandbox asks it, so Koishi's plugins are
 * searched only when one comes or goes.
 * @param {import('koishi').Context} ctx
 * @returns {(env?: NodeJS.ProcessEnv) => Upstream | undefined}
 */
function watchUpstream(ctx) {
  const findPlugin = () => [...ctx.registry.values()].find(({ name }) => name === 'proxy-agent')
  let plugin = findPlugin()
  ctx.on('internal/fork', () => void (plugin = findPlugin()))
  return (env = process.env) => {
    const address = koishiProxy(ctx, plugin?.children[0]) || VARIABLES.map((name) => env[name]).find(Boolean)
    if (!address) return undefined
    const bypass = (env.no_proxy || env.NO_PROXY || '').toLowerCase().split(/[\s,]+/).filter(Boolean)
    return { url: withScheme(address), bypass: bypass.map((name) => name.replace(/^\*\./, '.')) }
  }
}

module.exports = { watchUpstream }
