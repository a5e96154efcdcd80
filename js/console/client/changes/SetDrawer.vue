<script setup lang="ts">
import { message as toast } from '@koishijs/client'
import { ref, shallowRef, useTemplateRef, watch } from 'vue'
import type { UndoResult } from '../../../..'
import type { SetRow } from '../../files/api'
import { confirm } from '../common/dialogs'
import NoteBox from '../common/NoteBox.vue'
import PageBar from '../common/PageBar.vue'
import ProblemNote from '../common/ProblemNote.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { createAccess } from '../files/access'
import { useLatest } from '../server/latest'
import LoadProblem from '../files/LoadProblem.vue'
import { showPath } from '../files/paths'
import { call } from '../server/call'
import { useTask } from '../server/task'
import { formatSize, message, t } from '../text'
import ChangeRow from './ChangeRow.vue'
import SetFacts from './SetFacts.vue'

const PAGE_SIZE = 50
/** Up to this many changes show their diffs at once. */
const FEW = 3

const props = defineProps<{ name: string, set: SetRow, hasUndo: boolean }>()
const emit = defineEmits<{ close: [], changed: [] }>()

const { id, conversationId } = props.set
const access = createAccess({ name: props.name, conversationId })
const task = useTask()
const result = shallowRef<UndoResult>()
const report = useTemplateRef('report')
const page = ref(1)
const changes = useLatest((signal) => (
  call('changesIn', { ...access.site, id, offset: (page.value - 1) * PAGE_SIZE, limit: PAGE_SIZE }, { signal })
))
watch(page, changes.load, { immediate: true })
watch(report, (element) => element?.focus(), { flush: 'post' })

async function undo(path?: string) {
  const redo = t(props.hasUndo ? 'changes.can-redo' : 'changes.cannot-redo')
  if (!await confirm(path ? 'undo-path' : 'undo-set', { id, path: showPath(path ?? ''), redo })) return
  result.value = undefined
  // Closing the drawer does not cancel it, which would leave it half done.
  await task.run(async () => {
    result.value = await access.change(id, (request) => call('undoSet', { ...request, id, path }))
  })
  emit('changed')
}

async function release() {
  if (!await confirm('release-set', { id, size: formatSize(props.set.heldBytes) })) return
  await task.run(async () => {
    const { freedBytes } = await access.change(id, (request) => call('releaseSet', { ...request, id }))
    toast.success(message('changes.released', { size: formatSize(freedBytes) }))
    emit('changed')
    emit('close')
  })
}
</script>

<template>
  <SideDrawer :title="t('changes.title', { id })" is-wide @close="emit('close')">
    <div class="env-stack">
      <SetFacts :set="set" />
      <NoteBox v-if="set.overlapped" tone="warning">{{ message('changes.overlapped') }}</NoteBox>
      <NoteBox v-if="set.unfinished" tone="warning">{{ message('changes.unfinished') }}</NoteBox>
      <ProblemNote v-if="task.problem && task.problem.code !== 'CANCELLED'" :problem="task.problem" />
      <div v-if="result" ref="report" class="report" tabindex="-1" role="status">
        <NoteBox :tone="result.left ? 'warning' : 'success'">
          <div>{{ message('changes.restored', { count: result.restored }) }}</div>
          <div v-if="result.unchanged">{{ t('changes.unchanged', { count: result.unchanged }) }}</div>
          <template v-if="result.left">
            <div>{{ message('changes.left', { count: result.left }) }}</div>
            <ul>
              <li v-for="({ path, cause }, index) in result.leftPaths" :key="index">
                <span class="env-code">{{ showPath(path) }}</span> · {{ message(`changes.causes.${cause}`) }}
              </li>
              <li v-if="result.left > result.leftPaths.length">
                {{ t('changes.more', { count: result.left - result.leftPaths.length }) }}
              </li>
            </ul>
          </template>
        </NoteBox>
      </div>
      <LoadProblem v-if="changes.problem" :problem="changes.problem" :access="access" @retry="changes.load" />
      <el-skeleton v-else-if="!changes.data" :rows="4" animated :aria-label="t('loading')" />
      <template v-else>
        <ul class="env-list">
          <ChangeRow
            v-for="change in changes.data.changes"
            :id="id"
            :key="`${change.change} ${change.path}`"
            :access="access"
            :change="change"
            :starts-open="changes.data.total <= FEW"
            :offers-undo="changes.data.total > 1 && set.undone !== 'all' && !change.lost"
            @undo="undo(change.path)"
          />
        </ul>
        <PageBar v-model="page" :total="changes.data.total" :size="PAGE_SIZE" />
      </template>
    </div>
    <template #footer>
      <el-button :disabled="task.isRunning" @click="release">{{ t('changes.release') }}</el-button>
      <el-button type="primary" :disabled="set.undone === 'all'" :loading="task.isRunning" @click="undo()">
        {{ t('changes.undo') }}
      </el-button>
    </template>
  </SideDrawer>
</template>

<style scoped>
.report { outline: none; }
.report ul { margin: 0.25rem 0 0; padding-left: 1.25rem; }
</style>
