/** @param {Required<import('../../..').Config>} config */
const maxTransferBytes = (config) => Math.floor(config.maxTransferMb * 1024 * 1024)

module.exports = { maxTransferBytes }
