// test/platforms/suites/programs.js has these as root and in Chinese too, and the slow programs.
const { forEachAccount } = require('../support/everyday')
const { quickProgramTests, refusalTests } = require('../support/everyday-tests')

forEachAccount(['tester'], (account) => {
  quickProgramTests(account)
  refusalTests(account, 'English')
})
