// Prints one of the addon's lists for binding.gyp, so that node-gyp builds what `npm run build` does.
const { updateFile } = require('../lib/files')
const { main, shellLine } = require('../lib/run')
const { librariesFor } = require('../libraries')
const { setUpBuild } = require('../setup')
const { LINK, OPTIMIZED, WARNINGS, cjsonSource, languageFlags, libraryIncludes } = require('./flags')
const { listSources } = require('./sources')
const { GCC } = require('./toolchains')

/** node-gyp compiles only files inside the checkout. */
function localCjson() {
  const file = 'build/gyp/cjson.c'
  updateFile(file, `#include "${cjsonSource()}"\n`)
  return file
}

/** @type {Record<string, () => string[]>} */
const LISTS = {
  sources: () => [...listSources('addon', 'linux'), localCjson()],
  includes: () => ['src', ...libraryIncludes('addon', GCC)],
  cflags: () => [...languageFlags('addon', 'linux'), ...OPTIMIZED, ...WARNINGS],
  libraries: () => [...librariesFor('addon', GCC).archives, ...LINK.addon.linux],
}

main(module, ([list]) => {
  setUpBuild()
  console.log(shellLine(LISTS[list]()))
})
