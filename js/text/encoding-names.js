// The encodings that files can be read in, and the ways people spell them.

/**
 * Those that a machine's `legacyEncoding` can be, since the runner's search knows them too. Each has its Windows code
 * page, and the other names of itself or of a subset.
 * @type {[name: string, codePage: number, ...aliases: string[]][]}
 */
const LEGACY = [
  ['GB18030', 936, 'GBK', 'GB2312', 'EUC-CN', '54936'],
  ['Big5', 950],
  ['Shift_JIS', 932, 'SJIS', 'Windows-31J'],
  ['EUC-JP', 20932, '51932'],
  ['EUC-KR', 949, 'UHC', 'KS_C_5601-1987', '51949'],
  ['Windows-874', 874, 'TIS-620', 'ISO-8859-11'],
  ['Windows-1250', 1250],
  ['Windows-1251', 1251],
  ['Windows-1252', 1252, 'ISO-8859-1', 'Latin-1', '28591'],
  ['Windows-1253', 1253],
  ['Windows-1254', 1254, 'ISO-8859-9', 'Latin-5'],
  ['Windows-1255', 1255],
  ['Windows-1256', 1256],
  ['Windows-1257', 1257],
  ['Windows-1258', 1258],
  ['ISO-8859-2', 28592, 'Latin-2'],
  ['ISO-8859-15', 28605, 'Latin-9'],
  ['KOI8-R', 20866],
]

/** @type {typeof LEGACY} Those that only a call's `encoding` can be. Python's spellings are among the names. */
const OTHERS = [
  ['UTF-8', 65001, 'UTF-8-SIG', 'UTF-8 with BOM', 'UTF-8-BOM', 'ASCII', 'US-ASCII'],
  ['UTF-16LE', 1200, 'UTF-16', 'UCS-2', 'Unicode'],
  ['UTF-16BE', 1201],
  ['CP437', 437],
  ['CP850', 850],
  ['CP866', 866],
  ['Macintosh', 10000, 'Mac Roman'],
]

const DEFAULT_LEGACY = 'gb18030'

/** @param {string | number} spelling */
const keyOf = (spelling) => String(spelling).normalize('NFKC').toLowerCase().replace(/[\s\p{Pd}_]/gu, '')
  .replace(/^(?:cp|ms|ibm|win|windows|codepage)(?=\d)/, '')

/**
 * @param {typeof LEGACY} rows
 * @returns {(spelling: string | number) => string | undefined}
 */
function finderOf(rows) {
  const names = new Map(rows.flatMap((row) => row.map((spelling) => [keyOf(spelling), row[0]])))
  return (spelling) => names.get(keyOf(spelling))
}

/** The usual name of an encoding, from any of its names or its code page. */
const encodingName = finderOf([...LEGACY, ...OTHERS])
const legacyName = finderOf(LEGACY)

/**
 * As the setting is stored, and as the runner takes it.
 * @param {string | number} spelling
 */
const legacyLabel = (spelling) => legacyName(spelling)?.toLowerCase()

/**
 * @param {{ legacyEncoding?: string }} config
 * @param {{ ansiCodePage?: number }} facts
 */
const legacyEncodingOf = (config, { ansiCodePage = 0 }) =>
  config.legacyEncoding ?? legacyLabel(ansiCodePage) ?? DEFAULT_LEGACY

const LEGACY_LABELS = LEGACY.map(([name]) => name.toLowerCase())
const ENCODING_NAMES = [...OTHERS.slice(0, 3), ...LEGACY, ...OTHERS.slice(3)].map(([name]) => name)

module.exports = { DEFAULT_LEGACY, ENCODING_NAMES, LEGACY_LABELS, encodingName, legacyEncodingOf, legacyLabel }
