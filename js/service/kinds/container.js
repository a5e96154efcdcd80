// What the kinds whose sandboxes are containers have in common.
const { z } = require('zod')

const MAX_SPARES = 100
const MAX_IMAGE_LENGTH = 400

/** No part of it can mean anything in a URL. */
const IMAGE = /^[a-z0-9][\w.-]*(:\d+)?(\/[a-z0-9][\w.-]*)*(:\w[\w.-]*)?(@sha256:[a-f0-9]{64})?$/i

/** @param {string} value */
const isImage = (value) => value.length <= MAX_IMAGE_LENGTH && IMAGE.test(value)

/** @param {string} image As a registry's page offers it for copying. */
const withoutPullCommand = (image) => image.replace(/^docker pull\s+/, '')

const containerFields = {
  network: z.boolean().default(false),
  memoryMb: z.number().int().min(32).max(4 * 1024 * 1024).default(1024),
  cpus: z.number().min(0.05).max(1024).default(1),
  diskMb: z.number().int().min(16).max(100 * 1024 * 1024).optional(),
  spares: z.number().int().min(0).max(MAX_SPARES).optional(),
}

module.exports = { containerFields, isImage, withoutPullCommand }
