// Asks with a preview, and holds the call to what that showed.
/** @import { ToolAction } from './action' */
/** @import { Forecast, Forecaster } from './types' */
const { isDeepStrictEqual } = require('node:util')
const { isEnvironmentError } = require('../errors')
const { refusal } = require('./refusals')

/** These tell of the files, where other errors tell of the link. */
const FILE_FAULTS = ['INVALID', 'NOT_FOUND', 'LIMIT', 'DENIED']

/**
 * A scene's edit may make a preview private or public, and changes nothing that it shows.
 * @param {Forecast} forecast
 */
const substanceOf = ({ preview, privatePreview, state }) => [privatePreview ?? preview, state]

class PreviewedAction {
  #action
  #forecaster
  /** @type {Forecast['pinned']} As of the last approval. */
  pinned

  /**
   * @param {ToolAction} action
   * @param {Forecaster | undefined} forecaster
   */
  constructor(action, forecaster) {
    this.#action = action
    this.#forecaster = forecaster
  }

  /** @returns {Promise<Forecast>} */
  async #forecast() {
    const action = this.#action
    const options = { guardOutside: action.guards.guardOutside, signal: action.signal }
    return await this.#forecaster?.(() => action.open(), options) ?? {}
  }

  /** @type {ToolAction['ask']} */
  async ask(subject, rearranged) {
    /** @type {Forecast | undefined} */
    let shown
    const verdict = await this.#action.ask(subject, rearranged, async () => {
      const { preview, privatePreview } = shown = await this.#forecast()
      return { ...preview && { preview }, ...privatePreview && { privatePreview } }
    })
    // A grant that came meanwhile would have covered the call unseen.
    if (!shown || verdict !== 'approved') return verdict
    const now = await this.#forecast().catch((error) => {
      if (!isEnvironmentError(error) || !FILE_FAULTS.includes(error.code)) throw error
    })
    if (!now || !isDeepStrictEqual(substanceOf(now), substanceOf(shown))) throw refusal('preview-changed')
    this.pinned = now.pinned
    return verdict
  }

  /**
   * Throws if the work failed because of `pinned`.
   * @param {unknown} error
   */
  refuseIfUnpinned(error) {
    const reason = isEnvironmentError(error) ? error.reason : undefined
    if (this.pinned && (reason === 'file.changed' || reason === 'file.exists')) throw refusal('preview-changed')
  }
}

module.exports = { PreviewedAction }
