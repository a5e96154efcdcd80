const path = require('node:path')
const { z } = require('zod')
const { lacks, typedPath, visible } = require('../../../typed')
const { because, duration, text } = require('../../../validate')
const { containerFields, isImage } = require('../container')
const { pathOnHost } = require('../input')
const { parseHost } = require('./address')

/** As in src/backends/docker/container_spec.h. */
const RUNNER_FOLDER = '/.chatluna-environment'
const DEFAULT_ROOT = '/work'
const MAX_MOUNTS = 16
const MAX_PATH_LENGTH = 1024
const MAX_NAME_LENGTH = 400
/** A cloud's token can take several KiB. */
const MAX_PASSWORD_LENGTH = 8192

const USER = /^\w[\w.-]*(:\w[\w.-]*)?$/
const ACCOUNT = /^[\p{L}\p{N}_$<](?:[\p{L}\p{N}_$@+|/.=-]*[\p{L}\p{N}_=>])?$/u
const RUNTIME = /^[a-z0-9][\w.-]*$/i
const VOLUME = /^[a-z0-9][\w.-]+$/i
const HOST_PATH = /^(\/|[a-z]:[\\/]|\\\\)\P{Cc}*$/iu

const dockerPath = typedPath.pipe(text(MAX_PATH_LENGTH)).refine(
  lacks(/..:\/|[:：](?:ro|rw)$/),
  because('is written as for `docker run -v`; give the source, the target and `writable` apart', 'docker.bad-mount'),
)

const containerPath = dockerPath
  .refine((value) => /^\/\P{Cc}*$/u.test(value), because('must be an absolute path in the container', 'docker.bad-path'))
  .transform((value) => path.posix.resolve('/', value))
  .refine(
    (value) => value !== '/' && !`${value}/`.startsWith(`${RUNNER_FOLDER}/`),
    because(`cannot be / or in ${RUNNER_FOLDER}`, 'docker.bad-path'),
  )

const mount = z.object({
  source: dockerPath.refine(
    (value) => HOST_PATH.test(value) || VOLUME.test(value),
    because('must be an absolute path on the engine\'s host, or a volume\'s name', 'docker.bad-mount'),
  ),
  target: containerPath,
  writable: z.boolean().optional(),
}).strict()

const fields = {
  ...containerFields,
  image: z.string().refine(isImage, because('is not an image\'s name, such as python:3.12-slim', 'docker.bad-image')),
  host: visible(z.string()).refine(
    (value) => parseHost(value) !== undefined,
    because('must be unix:///path, tcp://host:port or npipe:////./pipe/name', 'docker.bad-host'),
  ).optional(),
  certPath: pathOnHost.pipe(text(MAX_PATH_LENGTH)).optional(),
  root: containerPath.default(DEFAULT_ROOT),
  mounts: z.array(mount).max(MAX_MOUNTS).refine(
    (mounts) => new Set(mounts.map(({ target }) => target)).size === mounts.length,
    because('two mounts have the same target', 'docker.bad-mount'),
  ).optional(),
  user: z.string().max(MAX_NAME_LENGTH).regex(USER, 'must be a name or a number, perhaps with :group').optional(),
  pids: z.number().int().min(32).max(1024 * 1024).default(256),
  runtime: z.string().refine(
    (value) => value.length <= MAX_NAME_LENGTH && RUNTIME.test(value),
    because('is not a runtime\'s name, such as runsc', 'docker.bad-runtime'),
  ).optional(),
  registryUsername: z.string().max(MAX_NAME_LENGTH).regex(ACCOUNT, 'is not a user name on a registry').optional(),
  registryPassword: visible(text(MAX_PASSWORD_LENGTH)).optional(),
  stopAfterMs: duration.optional(),
}

/** @param {string} source */
const isVolume = (source) => VOLUME.test(source)

module.exports = { DEFAULT_ROOT, fields, isVolume }
