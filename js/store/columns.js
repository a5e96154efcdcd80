// What all tables have in common, so that every database keeps them alike.
const { createHash } = require('node:crypto')

/** Of all the tables, which tables.d.ts lists. migrate.js reads format 1. */
const FORMAT = 2
/** In MySQL a plain `text` column ends at 64 KiB; a greater length makes it `longtext`. */
const LONG_TEXT = /** @type {const} */ ({ type: 'text', length: 2 ** 20 })

/**
 * Stands for a name in a column that is searched. MySQL takes names for equal that differ only in case, accents,
 * trailing spaces or emoji.
 * @param {string} name
 */
const rowKey = (name) => createHash('sha256').update(name, 'utf16le').digest('hex')

module.exports = { FORMAT, LONG_TEXT, rowKey }
