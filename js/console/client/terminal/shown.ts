// Which terminal is on the screen. The tab remembers it through a reload, after which it is only resumed.
import { shallowRef, watch } from 'vue'
import type { TerminalPlace } from '../../api'

const KEY = 'chatluna-environment.terminal'

const remembered: TerminalPlace | null = JSON.parse(sessionStorage.getItem(KEY) ?? 'null')

export const shownTerminal = shallowRef(remembered && { place: remembered, mayStart: false })
watch(shownTerminal, (shown) => sessionStorage.setItem(KEY, JSON.stringify(shown?.place ?? null)))

export function showTerminal(place: TerminalPlace) {
  shownTerminal.value = { place, mayStart: true }
}
