// A Python package that no image has.
const { buffer } = require('node:stream/consumers')
const { ZipFile } = require('yazl')

const WHEEL_NAME = 'palette-1.0-py3-none-any.whl'
const COLOR = '#d9480f'
const FILES = {
  'palette.py': `COLOR = '${COLOR}'\n`,
  'palette-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: palette\nVersion: 1.0\n',
  'palette-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  'palette-1.0.dist-info/RECORD': '',
}

function makeWheel() {
  const zip = new ZipFile()
  for (const [name, text] of Object.entries(FILES)) zip.addBuffer(Buffer.from(text), name)
  zip.end()
  return buffer(zip.outputStream)
}

module.exports = { COLOR, WHEEL_NAME, makeWheel }
