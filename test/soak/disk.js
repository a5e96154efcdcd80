// A small file system in memory, mounted in the soak's own namespace.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { freeBytes, smallDisk } = require('../support/small-disk')

function mountSmallDisk() {
  const folder = smallDisk({ megabytes: 96 })
  const ballast = path.join(folder, 'ballast')

  return {
    makeFolder(name, uid = 0) {
      const made = path.join(folder, name)
      fs.mkdirSync(made)
      fs.chownSync(made, uid, uid)
      return made
    },

    /** Takes up all the space that is left, until `meanwhile` has settled. */
    async fill(meanwhile) {
      const { bsize, blocks } = fs.statfsSync(folder)
      await fs.promises.writeFile(ballast, Buffer.alloc(bsize * (blocks + 1))).catch((error) => {
        if (error.code !== 'ENOSPC') throw error
      })
      await meanwhile()
      // A removal would free the space only once nothing else refers to the file.
      fs.truncateSync(ballast)
      assert.ok(freeBytes(folder) > bsize * blocks / 2, 'something besides the ballast is filling the disk')
    },
  }
}

module.exports = { mountSmallDisk }
