/** @import { E2bConfig } from '../../../..' */
/** @import { Kind } from '../types' */
const { z } = require('zod')
const { environmentError } = require('../../../errors')
const { visible } = require('../../../typed')
const { because, text } = require('../../../validate')
const { readAuthorities } = require('../../authorities')
const { cleanWords, posixPath } = require('../input')
const { isDomain, isProxy, isServiceUrl, normalizeDomain, normalizeServiceUrl, splitProxy } = require('./addresses')

const DEFAULT_DOMAIN = 'e2b.app'
const DEFAULT_ROOT = '~/work'
const MAX_ADDRESS_LENGTH = 1024

/**
 * A sandbox that is not renewed pauses after `timeoutS`, so a bot that dies pays for no more than that.
 * One with less than `quietCutMarginS` left after a renewal is near its tier's longest run, and is paused if it
 * has no call. With less than `cutMarginS` it might not see the next renewal, and is paused in any case.
 * The service gives itself 70 s to resume a sandbox, and `connectTimeoutMs` outlasts that.
 */
const TIMES = { timeoutS: 600, renewMs: 60_000, quietCutMarginS: 420, cutMarginS: 90, connectTimeoutMs: 90_000 }

/**
 * @param {(value: string) => boolean} isValid
 * @param {string} message
 * @param {string} reason
 */
function checked(isValid, message, reason) {
  return text(MAX_ADDRESS_LENGTH).refine(isValid, because(message, reason))
}

const serviceUrl = checked(isServiceUrl, 'must be an http:// or https:// address', 'e2b.bad-address').optional()

const fields = {
  apiKey: checked((key) => /^[!-~]+$/.test(key), 'is not an API key, such as e2b_0123…', 'e2b.bad-key').optional(),
  template: checked((name) => /^\w[\w./:-]*$/.test(name), 'is not a template\'s name or id', 'e2b.no-template'),
  domain: checked(isDomain, 'must be a domain, such as e2b.example.com', 'e2b.bad-address').optional(),
  apiUrl: serviceUrl,
  sandboxUrl: serviceUrl,
  proxy: checked(isProxy, 'must be an http://, https://, socks5:// or socks5h:// address', 'e2b.bad-proxy').optional(),
  proxyPassword: visible(text(255)).optional(),
  root: posixPath.optional(),
  network: z.boolean().default(true),
}

/** @param {E2bConfig} config */
const apiUrlOf = ({ apiUrl, domain = DEFAULT_DOMAIN }) => apiUrl ?? `https://api.${domain}`

/** @type {Kind<E2bConfig>} */
module.exports = {
  isolated: true,
  mayRollBack: true,
  defaultRoot: DEFAULT_ROOT,
  fields,
  secrets: ['apiKey', 'proxyPassword'],
  page: require('./page'),

  describe({ template, network = true }) {
    return { address: template, network: network ? 'internet' : 'none', writesShared: false }
  },

  normalize(typed) {
    const { apiKey, ...input } = cleanWords(typed, ['apiKey', 'template', 'domain', 'apiUrl', 'sandboxUrl'])
    const { domain, apiUrl, sandboxUrl, proxy } = input
    // As copied from a .env file.
    const key = typeof apiKey === 'string' ? apiKey.replace(/^(export )?E2B_API_KEY=|["']/g, '') : apiKey
    return {
      ...input,
      ...key !== undefined && key !== '' && { apiKey: key },
      ...typeof domain === 'string' && { domain: normalizeDomain(domain) },
      ...typeof apiUrl === 'string' && { apiUrl: normalizeServiceUrl(apiUrl) },
      ...typeof sandboxUrl === 'string' && { sandboxUrl: normalizeServiceUrl(sandboxUrl) },
      ...typeof proxy === 'string' && splitProxy(proxy),
    }
  },

  validate({ apiKey }) {
    if (!apiKey) throw environmentError('INVALID', 'apiKey: Required', { field: 'apiKey', reason: 'field.required' })
  },

  async settings(config) {
    const { apiKey, template, network, domain = DEFAULT_DOMAIN, sandboxUrl, proxy, proxyPassword } = config
    const { root = DEFAULT_ROOT } = config
    const route = { apiUrl: apiUrlOf(config), domain, sandboxUrl, proxy, proxyPassword }
    return {
      backend: { ...TIMES, ...route, authorities: readAuthorities(), apiKey, template, network, root },
      session: { root, createRoot: true, mayRollBack: true },
    }
  },

  secretRecipient: (config) => JSON.stringify([apiUrlOf(config), config.domain, config.sandboxUrl, config.proxy]),
  location: apiUrlOf,
  sandboxSpec: ({ template, network }) => ({ template, network }),
  privileges: ({ network }) => network ? ['network'] : [],
}
