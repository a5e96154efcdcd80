import { computed, reactive, shallowRef } from 'vue'

type Values = Record<string, unknown>

/** A field that was changed elsewhere. It is contested if the form has changed it too, to something else. */
export interface Difference { field: string, from: unknown, to: unknown, isContested: boolean }

export type Revision = ReturnType<typeof useRevision>

const sorted = (value: unknown) => (
  value?.constructor === Object ? Object.entries(value).filter(([, each]) => each !== undefined).sort() : value
)
const isSame = (one: unknown, other: unknown) => JSON.stringify(sorted(one)) === JSON.stringify(sorted(other))

/**
 * Keeps the version that a form was filled from, and tells how the live one has moved on from it.
 * `live` gives nothing for what is new or has been deleted.
 */
export function useRevision<Item extends { revision?: string }>(
  live: () => Item | undefined,
  draft: Values,
  toDraft: (item?: Item) => Values,
) {
  const base = shallowRef(live())
  const isStale = computed(() => Boolean(base.value && live() && live()?.revision !== base.value.revision))
  const differences = computed<Difference[]>(() => {
    const before = toDraft(base.value)
    return Object.entries(isStale.value ? toDraft(live()) : {}).flatMap(([field, to]) => {
      const isContested = !isSame(draft[field], before[field]) && !isSame(draft[field], to)
      return isSame(before[field], to) ? [] : [{ field, from: before[field], to, isContested }]
    })
  })

  return reactive({
    isStale,
    differences,
    isGone: computed(() => Boolean(base.value && !live())),
    isDirty: computed(() => Object.entries(toDraft(base.value)).some(([field, value]) => !isSame(draft[field], value))),
    /** For a save. What has been deleted is added again. */
    options: computed(() => (
      base.value && live() ? { create: false, revision: base.value.revision } : { create: true }
    )),
    /** Puts the others' changes in the form, except where it has its own. */
    catchUp() {
      for (const { field, to, isContested } of differences.value) if (!isContested) draft[field] = to
      base.value = live()
    },
  })
}
