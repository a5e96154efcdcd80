// The encodings that Notepad, Excel and PowerShell save text in, each as a function from text to bytes.
const iconv = require('iconv-lite')

const SAVED_AS = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with BOM': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  'GB18030': (text) => iconv.encode(text, 'gb18030'),
}

module.exports = { SAVED_AS }
