// Builds the package's image on an engine of its own, and keeps it until the Dockerfile or its files change.
const fs = require('node:fs')
const path = require('node:path')
const { pipeline } = require('node:stream/promises')
const { cached } = require('../../../scripts/lib/cache')
const { log, main, run } = require('../../../scripts/lib/run')
const { follow, startDockerd } = require('../../support/dockerd')
const { DOCKERFILE, MIRROR, baseSystem, packageFolder } = require('./debian')

const BASE = 'debian-base:test'
const IMAGE = 'chatluna-sandbox:test'
const CONTEXT = path.dirname(DOCKERFILE)

/** The Dockerfile is taken as it is. */
async function build({ docker, serveFolder }) {
  await follow(docker, docker.importImage(path.join(baseSystem(), 'base.tar'), { repo: BASE }))
  const packages = packageFolder()
  fs.writeFileSync(path.join(packages, 'index.html'), '')
  await serveFolder(packages, MIRROR)
  // The host's network is here the engine's own, which has only the mirror.
  const options = { t: IMAGE, buildargs: { BASE }, networkmode: 'host' }
  await follow(docker, docker.buildImage({ context: CONTEXT, src: fs.readdirSync(CONTEXT) }, options))
}

/** The image as `docker save` gives it. */
function imageArchive() {
  const sources = fs.readdirSync(CONTEXT).map((name) => fs.readFileSync(path.join(CONTEXT, name), 'utf8'))
  const folder = cached('tools/image', [packageFolder(), sources], (empty) => {
    log(`Building ${DOCKERFILE}`)
    run([process.execPath, __filename, path.join(empty, 'image.tar')])
  })
  return path.join(folder, 'image.tar')
}

main(module, async ([archive]) => {
  const engine = await startDockerd()
  try {
    await build(engine)
    await pipeline(await engine.docker.getImage(IMAGE).get(), fs.createWriteStream(archive))
  } finally {
    await engine.stop()
  }
})

module.exports = { IMAGE, imageArchive }
