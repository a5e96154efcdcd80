// A machine's real paths: /a/b, C:/a/b or //server/share/a.
import { visible } from '../text'

const ANCHOR = /^(?:\/\/[^/]+\/[^/]+|[A-Za-z]:)?\/?/

export const childOf = (folder: string, name: string) => `${folder.replace(/\/$/, '')}/${name}`

/** The anchor, each folder below it, and the path itself. */
export function stepsTo(path: string) {
  const [anchor] = ANCHOR.exec(path) as RegExpExecArray
  const steps = anchor ? [{ name: anchor, path: anchor }] : []
  for (const name of path.slice(anchor.length).split('/').filter(Boolean)) {
    steps.push({ name, path: steps.length ? childOf(steps[steps.length - 1].path, name) : name })
  }
  return steps
}

export const nameOfPath = (path: string) => stepsTo(path).at(-1)?.name ?? path
export const isWithin = (path: string, folder: string) => childOf(path, '').startsWith(childOf(folder, ''))

/** With every character in sight. The runner spells a byte that is not UTF-8 as U+EF00 plus the byte. */
export function showPath(path: string) {
  const withBytes = path.replace(/[\uef80-\uefff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).slice(2)}`)
  return visible(withBytes).replace(/(?<=^|\/) | (?=\/|$)|\t/g, (blank) => (blank === ' ' ? '␣' : '⇥'))
}
