// The package's image in use, on one engine.
const network = require('../../support/own-network').enterOwnNetwork()
const { before, describe } = require('node:test')
const { useEngine } = require('../../backends/docker/setup')
const { follow } = require('../../support/dockerd')
const { IMAGE, imageArchive } = require('./build')
const { testJobs } = require('./jobs')
const { testPublicGroup } = require('./public-group')

describe('the image for the usual jobs', () => {
  const engine = Object.assign(useEngine(), { image: IMAGE })
  before(() => follow(engine.docker, engine.docker.loadImage(imageArchive())))

  testJobs(engine)
  testPublicGroup(engine, network)
})
