const { adapterFor } = require('../../backends/docker/setup')
const { contractSuite } = require('../../contract')
const { lifecycleSuite } = require('../../lifecycle')
const { startPodman } = require('../../support/dockerd')

contractSuite('a Podman machine', startPodman)
lifecycleSuite('Podman sandboxes', async () => adapterFor(await startPodman()))
