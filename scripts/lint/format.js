// npm run format [-- FILES]
const { main, run } = require('../lib/run')
const { setUpLint } = require('../setup')
const { ESLINT } = require('.')
const { selectFiles } = require('./files')

main(module, (paths) => {
  setUpLint()
  const { scripts, c } = selectFiles(paths)
  if (c.length > 0) run(['clang-format', '-i', ...c])
  if (scripts.length > 0) run([...ESLINT, '--fix', ...scripts])
})
