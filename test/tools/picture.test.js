const assert = require('node:assert/strict')
const { test } = require('node:test')
const { binaryType } = require('../../js/text/file-type')
const { DAMAGE_FINDERS, sizeOfPicture } = require('../../js/text/picture')
const { INTERLACED_PNG, JPEG, WEBP, png } = require('../support/pictures')
const { seededRandom } = require('../support/random')

const damageOf = (bytes) => DAMAGE_FINDERS[binaryType(bytes).imageMime](bytes)
const SOUND = [[png(3, 5), 3, 5], [INTERLACED_PNG, 14, 6], [JPEG, 16, 12], [WEBP, 16, 12]]

test('a sound picture gives its size, also with other data after it', async () => {
  for (const [picture, width, height] of SOUND) {
    for (const bytes of [picture, Buffer.concat([picture, Buffer.from('a phone\'s video')])]) {
      assert.deepEqual([sizeOfPicture(bytes), await damageOf(bytes)], [{ width, height }, undefined])
    }
  }
})

test('a picture that is cut anywhere is damaged', async () => {
  for (const [bytes] of SOUND) {
    for (let length = 12; length < bytes.length; length++) {
      assert.equal(await damageOf(bytes.subarray(0, length)), 'it is cut short')
    }
  }
})

test('the end of a JPEG\'s thumbnail is not taken for its own', () => {
  const length = Buffer.alloc(2)
  length.writeUInt16BE(JPEG.length + 2)
  const bytes = Buffer.concat([Buffer.from('ffd8ffe1', 'hex'), length, JPEG, JPEG.subarray(2)])
  assert.deepEqual([damageOf(bytes), damageOf(bytes.subarray(0, -3))], [undefined, 'it is cut short'])
})

test('a PNG is damaged if any byte is changed, or its header is not true', async () => {
  for (let at = 8; at < png(3, 5).length; at++) {
    const bytes = png(3, 5)
    bytes[at] ^= 1
    assert.ok(await damageOf(bytes), `byte ${at}`)
  }
  for (const rows of [4, 6, 5_000_000]) assert.match(await damageOf(png(3, 5, rows)), /do not match its header/)
})

test('no damage makes a check throw', async () => {
  const { below, pick } = seededRandom('pictures')
  for (let round = 0; round < 2000; round++) {
    const bytes = Buffer.from(pick(SOUND)[0])
    for (let count = 0; count < 4; count++) bytes[12 + below(bytes.length - 12)] = pick([0, 0xff, below(256)])
    await assert.doesNotReject(async () => sizeOfPicture(bytes) && damageOf(bytes), `round ${round}`)
  }
})
