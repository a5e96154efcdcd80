// Names that a person would read as the same. Some models put spaces between Chinese and Latin text whatever they
// were shown, and none can tell a no-break space or a curly quote in a listing from a plain one.

/** Full- and half-width forms, radicals and ligatures. Other compatibility forms, such as ① and ², look different. */
const VARIANT_FORMS = /[\uFF01-\uFFEF\u2E80-\u2FDF\uFB00-\uFB06]+/g
const EAST_ASIAN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u
/** A space between two Latin words or numbers is part of the name: 图 1 2 is not 图12. */
const PADDING = /(?<![A-Za-z\d]) | (?![A-Za-z\d])/g

/** @type {[RegExp, string][]} */
const PLAIN_FORMS = [
  [/\p{Default_Ignorable_Code_Point}/gu, ''],
  [/\p{Zs}/gu, ' '],
  [/(?<= ) /g, ''],
  [/[‘’ʼ′]/g, '\''],
  [/[“”″]/g, '"'],
  [/[\p{Pd}−]/gu, '-'],
  [/[・•‧]/g, '·'],
  [/…/g, '...'],
  [/。/g, '.'],
]

/**
 * Names that look alike have the same skeleton.
 * @param {string} name
 */
function skeletonOf(name) {
  const narrow = name.replace(VARIANT_FORMS, (run) => run.normalize('NFKC')).normalize()
  const plain = PLAIN_FORMS.reduce((text, [forms, replacement]) => text.replace(forms, replacement), narrow).trim()
  return EAST_ASIAN.test(plain) ? plain.replace(PADDING, '') : plain
}

/**
 * The name itself if it is among `names`, and otherwise all that look like it.
 * @param {string} name
 * @param {string[]} names
 */
function lookAlikesOf(name, names) {
  if (names.includes(name)) return [name]
  const skeleton = skeletonOf(name)
  return names.filter((other) => skeletonOf(other) === skeleton)
}

/**
 * Whether it has no space or other character that a model may have put in, or put for another.
 * @param {string} path
 */
const isPlainPath = (path) => /^(?!~[^/])[\w./~-]*$/.test(path)

/**
 * Whether a command, a glob or a pattern has a space, perhaps escaped, between Chinese and Latin text.
 * @param {string} text
 */
const mayBePadded = (text) => /\p{Script=Han}\\? [a-z\d]|[a-z\d]\\? \p{Script=Han}/iu.test(text)

module.exports = { isPlainPath, lookAlikesOf, mayBePadded, skeletonOf }
