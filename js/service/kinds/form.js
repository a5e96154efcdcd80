// The parts of a kind's form on the page. A field's label and hint are the messages
// `page.kinds.<kind>.fields.<name>`, or else `page.fields.<name>`.
/** @import { Field } from './types' */

/**
 * @param {Field['type']} type
 * @returns {(name: string, placeholder?: string | number) => Field}
 */
const fieldOfType = (type) => (name, placeholder) => ({ name, type, placeholder: placeholder?.toString() })

const text = fieldOfType('text')
const number = fieldOfType('number')
const minutes = fieldOfType('minutes')
const secret = fieldOfType('secret')

/** @type {(name: string, initial: boolean) => Field} */
const toggle = (name, initial) => ({ name, type: 'switch', initial })

/** @type {(field: Field) => Field} */
const required = (field) => ({ ...field, isRequired: true })

const NAME = required(text('name'))
const ACCESS = [number('authority'), text('note')]
/** @type {Field[]} */
const COMMANDS = [text('shell'), { name: 'env', type: 'env' }, text('legacyEncoding', 'gb18030')]
/** @type {Field[]} */
const SHARED = [
  toggle('workspacePerConversation', false),
  { name: 'confine', type: 'confine', initial: true },
  { name: 'protectedPaths', type: 'lines' },
]
/** @type {Record<'names' | 'ranges', Field>} */
const HOSTS = {
  names: { name: 'allowHosts', type: 'lines', placeholder: 'example.com\n*.example.org' },
  ranges: { name: 'allowAddresses', type: 'lines', placeholder: '192.168.1.0/24' },
}
const UNDO = [toggle('undo', true), number('undoMaxMb', 2048), number('undoDays', 7)]
const ISOLATED = [
  minutes('idleMs', 10),
  minutes('maxJobMs', 60),
  minutes('expireAfterMs', 0),
  number('maxRunning', 20),
  number('maxSandboxes', 500),
  text('timeZone'),
]

module.exports = {
  ACCESS, COMMANDS, HOSTS, ISOLATED, NAME, SHARED, UNDO, minutes, number, required, secret, text, toggle,
}
