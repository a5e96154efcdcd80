// Where the operator is in the log. It outlasts a change of tab and a reload, and ends with the browser's tab.
import { useSessionStorage } from '@vueuse/core'
import type { AuditQuery } from '../../../..'

/** `from` and `to` are days, as a date field gives them. */
export const NO_FILTERS = { text: '', user: '', chat: '', machine: '', action: '', verdict: '', from: '', to: '' }

export type Filters = typeof NO_FILTERS

interface Place {
  filters: Filters
  /** The id that each page starts below. With none, the list follows the newest entries. */
  starts: number[]
  /** The first entry in view, and how far it is from the top. */
  anchor?: { id: string, top: number }
}

export function usePlace() {
  return useSessionStorage<Place>('chatluna-environment/audit', { filters: { ...NO_FILTERS }, starts: [] })
}

/** In the browser's time zone, like the times that are shown. */
function startOf(day: string, daysLater: number) {
  const date = new Date(`${day}T00:00`)
  return date.setDate(date.getDate() + daysLater) || undefined
}

export function queryOf({ from, to, ...texts }: Filters): AuditQuery {
  const given = Object.entries(texts).map(([name, text]) => [name, text?.trim()]).filter(([, text]) => text)
  return { ...Object.fromEntries(given), since: startOf(from, 0), until: startOf(to, 1) }
}
