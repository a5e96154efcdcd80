// The login that the engine passes on to an image's registry. Over tcp:// without TLS, it travels in the clear.
/** @import { DockerConfig } from '../../../..' */
const { environmentError } = require('../../../errors')

/**
 * By the engine's rule: the first of several parts is a host if it could not be an account's name. Empty stands for
 * the engine's default.
 * @param {string} image
 */
function registryOf(image) {
  const [first, second] = image.split('/')
  const isHost = second !== undefined && /[.:A-Z]|^localhost$/.test(first)
  return isHost ? first : ''
}

/** @param {DockerConfig} config */
function refuseHalfLogin({ registryUsername, registryPassword }) {
  if (!registryUsername === !registryPassword) return
  const field = registryUsername ? 'registryPassword' : 'registryUsername'
  const message = `${field}: a registry's login needs both a user name and a password`
  throw environmentError('INVALID', message, { field, reason: 'docker.half-login' })
}

/**
 * The value of X-Registry-Auth. The engine wants base64url with its padding, which Node's leaves out.
 * @param {DockerConfig} config
 */
function registryAuthOf({ image, registryUsername: username, registryPassword: password }) {
  if (!username) return undefined
  const login = JSON.stringify({ username, password, serveraddress: registryOf(image) })
  return Buffer.from(login).toString('base64').replaceAll('+', '-').replaceAll('/', '_')
}

module.exports = { refuseHalfLogin, registryAuthOf, registryOf }
