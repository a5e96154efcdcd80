const path = require('node:path')
const { z } = require('zod')
const { because, text } = require('../../../validate')
const { containerFields, isImage } = require('../container')
const { pathOnHost, posixPath } = require('../input')

/** Where src/backends/kubernetes/ mounts a sandbox's claim. */
const VOLUME_FOLDER = '/sandbox'
const DEFAULT_ROOT = `${VOLUME_FOLDER}/work`
const DEFAULT_DISK_MB = 2048
const MAX_PATH_LENGTH = 1024
const MAX_NAME_LENGTH = 253
const MAX_ID = 2 ** 31 - 1

/** By what Kubernetes, `uname` and Node call them. */
const ARCHITECTURES = new Map([
  ['x64', 'x64'], ['amd64', 'x64'], ['x86_64', 'x64'], ['arm64', 'arm64'], ['aarch64', 'arm64'], ['arm', 'arm'],
])

/** @param {string} value */
const isNamespace = (value) => /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/.test(value)

const objectName = z.string().refine(
  (value) => value.length <= MAX_NAME_LENGTH && /^[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/.test(value),
  because('must be lower-case letters, digits, "-" or "."', 'kubernetes.bad-name'),
)

const root = posixPath.pipe(text(MAX_PATH_LENGTH))
  .transform((value) => path.posix.normalize(value).replace(/\/$/, ''))
  .refine(
    (value) => value.startsWith(`${VOLUME_FOLDER}/`) && !value.startsWith(`${VOLUME_FOLDER}/.`),
    because(`must be a visible folder below ${VOLUME_FOLDER}, such as ${DEFAULT_ROOT}`, 'kubernetes.bad-root'),
  )

const fields = {
  ...containerFields,
  image: z.string()
    .refine(isImage, because('is not an image\'s name, such as python:3.12-slim', 'kubernetes.bad-image')),
  kubeconfig: z.string().optional(),
  kubeconfigPath: pathOnHost.pipe(text(MAX_PATH_LENGTH)).optional(),
  context: z.string().max(MAX_NAME_LENGTH).regex(/^[^\p{Cc}"“”,]+$/u, 'is not the name of one context').optional(),
  namespace: z.string().refine(
    isNamespace,
    because('must be at most 63 lower-case letters, digits or "-"', 'kubernetes.bad-name'),
  ).optional(),
  root: root.default(DEFAULT_ROOT),
  arch: z.string().transform((name) => ARCHITECTURES.get(name.toLowerCase().replace(/^linux\//, '')) ?? '')
    .refine(Boolean, because('must be x64, arm64 or arm', 'kubernetes.bad-arch')).optional(),
  user: z.string().refine(
    (value) => /^\d+(?::\d+)?$/.test(value) && value.split(':').every((id) => Number(id) <= MAX_ID),
    because('must be a number, perhaps with :group, such as 1000:1000', 'kubernetes.bad-user'),
  ).optional(),
  diskMb: containerFields.diskMb.default(DEFAULT_DISK_MB),
  storageClass: objectName.optional(),
  runtime: objectName.optional(),
  pullSecret: objectName.optional(),
}

module.exports = { DEFAULT_DISK_MB, DEFAULT_ROOT, VOLUME_FOLDER, fields, isNamespace }
