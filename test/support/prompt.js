// A prompt for a turn that ChatLuna's own chain does not start, as a character's.
const { HumanMessage } = require('@langchain/core/messages')

/** The text of all that ChatLuna's real pipeline would send to an agent's model. It needs one turn beforehand. */
async function promptOf(host, configurable, input = new HumanMessage('hello')) {
  const { contextManager, promptRenderer, preset } = host.app.chatluna
  const runtime = {
    configurable,
    result: [],
    variables: {},
    usedTokens: 0,
    sendTokenLimit: 100_000,
    tokenCounter: async () => 1,
    promptRenderService: promptRenderer,
    preset: preset.getPreset('empty').value,
    input,
    agentScratchpad: [],
  }
  await contextManager.runPipeline(runtime)
  return runtime.result.map(({ text }) => text).join('\n')
}

module.exports = { promptOf }
