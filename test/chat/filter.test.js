// The plugin's filter as an operator writes it in koishi.yml.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { ADMIN, useKoishi } = require('../support/chat/koishi')

const bot = useKoishi({ config: { $filter: { $eq: [{ $: 'guildId' }, '100'] } } })

test('only the group that the filter lets in has the tools, the prompt and the commands', async () => {
  const offeredIn = async (group) => {
    const admin = bot.person(bot.napCat, ADMIN, { group })
    await admin.say({ text: 'machine' })
    const { tools, system } = await admin.turn([])
    const hasCommands = admin.received.some(({ text }) => text.startsWith('Machines that'))
    return [tools.includes('machine_exec'), system.includes('machine_'), hasCommands]
  }
  assert.deepEqual([await offeredIn('100'), await offeredIn('200')], [[true, true, true], [false, false, false]])
})
