// UTF-8, in bytes that may not be.

/** @param {number} lead */
const utf8Length = (lead) => (lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4)

/**
 * How many bytes a decoder takes at `at`: a character, or what it replaces with one U+FFFD.
 * @param {Buffer} bytes
 * @param {number} at
 */
function utf8LengthAt(bytes, at) {
  const lead = bytes[at]
  const full = utf8Length(lead)
  // These bounds rule out overlong forms, surrogates and what lies beyond Unicode.
  const low = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80
  const high = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf
  if (full === 1 || !(bytes[at + 1] >= low && bytes[at + 1] <= high)) return 1
  let length = 2
  while (length < full && (bytes[at + length] & 0xc0) === 0x80) length++
  return length
}

/**
 * Counts the characters beyond ASCII, those of them that have three bytes or more, and the bytes that are part of no
 * character. A character that `end` cuts is not counted if `isCut`.
 * @param {Buffer} bytes
 * @param {number} start
 * @param {number} end
 * @param {boolean} isCut
 */
function countUtf8(bytes, start, end, isCut) {
  const counts = { characters: 0, long: 0, strays: 0 }
  for (let at = start; at < end;) {
    if (bytes[at] < 0x80) {
      at++
      continue
    }
    const full = utf8Length(bytes[at])
    const length = Math.min(utf8LengthAt(bytes, at), end - at)
    at += length
    if (full > 1 && length === full) {
      counts.characters++
      if (length > 2) counts.long++
    } else if (!isCut || at < end || full === 1) {
      counts.strays += length
    }
  }
  return counts
}

module.exports = { countUtf8, utf8LengthAt }
