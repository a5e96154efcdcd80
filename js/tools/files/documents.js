// The commands that give the text of a PDF or an Office file.
const { posix } = require('node:path')

/** @import { Machine } from '../../..' */

/** @param {string} format */
const libreOffice = (format) =>
  ['soffice', 'libreoffice'].map((name) => `${name} --headless --convert-to ${format} FILE`)

const TEXTUTIL = 'textutil -convert txt -stdout FILE'
const UNPACK = ['unzip FILE -d DIR', 'python3 -m zipfile -e FILE DIR', 'python -m zipfile -e FILE DIR']

/** @param {string} parts */
const unpack = (parts) => UNPACK.map((command) => `${command}, then read ${parts}`)

/** @type {Record<string, string[]>} By extension, the best first. Each starts with its program. */
const COMMANDS = {
  pdf: ['pdftotext -layout FILE -', 'mutool draw -F txt FILE', 'pdf2txt.py FILE', 'gs -q -sDEVICE=txtwrite -o - FILE'],
  docx: ['pandoc -t plain FILE', TEXTUTIL, ...libreOffice('txt'), ...unpack('DIR/word/document.xml')],
  xlsx: ['xlsx2csv -a FILE', 'in2csv FILE', ...libreOffice('csv'), ...unpack('the XML files in DIR/xl')],
  pptx: ['markitdown FILE', ...unpack('DIR/ppt/slides')],
  odt: ['pandoc -t plain FILE', 'odt2txt FILE', ...libreOffice('txt'), ...unpack('DIR/content.xml')],
  ods: [...libreOffice('csv'), ...unpack('DIR/content.xml')],
  odp: unpack('DIR/content.xml'),
  doc: ['antiword FILE', 'catdoc FILE', TEXTUTIL, ...libreOffice('txt')],
  xls: ['xls2csv FILE', 'in2csv FILE', ...libreOffice('csv')],
  ppt: ['catppt FILE', ...libreOffice('pptx')],
  zip: UNPACK,
}

/** @type {Record<string, string | undefined>} Templates, files with macros, and WPS Office's own names. */
const SAME_FORMAT = {
  docm: 'docx', dotx: 'docx', xlsm: 'xlsx', xltx: 'xlsx', pptm: 'pptx', wps: 'doc', et: 'xls', dps: 'ppt',
}

/** @param {string} command */
const programOf = (command) => command.split(' ', 1)[0]

/**
 * Nothing is run to find out.
 * @param {Machine} machine
 * @param {string} path
 * @param {string[]} formats Those that the file's first bytes allow. The first is taken unless its name says another.
 * @param {AbortSignal} [signal]
 */
async function howToOpen(machine, path, formats, signal) {
  const extension = posix.extname(path).slice(1).toLowerCase()
  const commands = COMMANDS[formats.find((it) => it === extension || it === SAME_FORMAT[extension]) ?? formats[0]]
  const programs = commands.map(programOf)
  const found = await machine.findPrograms(programs, signal)
  const command = commands.find((it) => found.includes(programOf(it)))
  if (command) return `To look inside, this machine can run: ${command}`
  return `This machine has none of ${programs.join(', ')}. To look inside, try a library or install one of those.`
}

module.exports = { howToOpen }
