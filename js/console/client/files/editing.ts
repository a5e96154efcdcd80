import { useEventListener } from '@vueuse/core'
import { computed, reactive, shallowRef, watch } from 'vue'
import type { Problem } from '../../api'
import type { FileMethods, OpenedFile } from '../../files/api'
import { call } from '../server/call'
import { useTask } from '../server/task'
import type { Access } from './access'
import { type Draft, draftKey, drafts } from './drafts'
import { nameOfPath } from './paths'

/** The editing of one file, which goes on from its draft if there is one. */
export function useEditing(access: Access, path: string) {
  const key = draftKey(access.site, path)
  const draft = shallowRef<Draft | undefined>(drafts.value[key])
  /** Set when the file changed meanwhile. Without `present`, it is gone. */
  const conflict = shallowRef<{ present?: OpenedFile }>()
  const unencodable = shallowRef<FileMethods['saveFile'][1]['unencodable']>()
  const task = useTask()
  const isDirty = computed(() => draft.value?.text !== draft.value?.base)

  watch(draft, () => {
    if (draft.value && isDirty.value) drafts.value[key] = draft.value
    else delete drafts.value[key]
  }, { flush: 'sync' })
  useEventListener('beforeunload', (event) => isDirty.value && event.preventDefault())

  function stop() {
    draft.value = conflict.value = unencodable.value = task.problem = undefined
  }

  async function findConflict(encoding?: string) {
    const present = await access.read((request) => call('openFile', { ...request, path, encoding }))
      .catch((problem: Problem) => (problem.code === 'NOT_FOUND' ? undefined : Promise.reject(problem)))
    conflict.value = { present }
  }

  /** Tells whether it was saved. After a conflict, it replaces the version that the operator was shown. */
  async function save(replaces = false) {
    const { text, encoding, ...seen } = draft.value as Draft
    const version = replaces ? conflict.value?.present?.version : seen.version
    let isSaved = false
    await task.run(async () => {
      conflict.value = unencodable.value = undefined
      try {
        const input = { path, text, encoding, version }
        const result = await access.change(nameOfPath(path), (request) => call('saveFile', { ...request, ...input }))
        unencodable.value = result.unencodable
        isSaved = !result.unencodable
      } catch (error) {
        if (!['file.changed', 'file.exists'].includes((error as Problem).reason ?? '')) throw error
        await findConflict(encoding)
      }
    })
    return isSaved
  }

  return reactive({
    draft,
    conflict,
    unencodable,
    isDirty,
    isSaving: computed(() => task.isRunning),
    problem: computed(() => (task.problem?.code === 'CANCELLED' ? undefined : task.problem)),
    save,
    stop,
    start(file: Extract<OpenedFile, { kind: 'text' }>, encoding?: string) {
      const base = file.text.replace(/\r\n?/g, '\n')
      draft.value = { site: access.site, path, version: file.version, encoding, base, text: base }
    },
    type(text: string) {
      draft.value &&= { ...draft.value, text }
    },
  })
}
