<script setup lang="ts">
// Why something could not be fetched, and the way on. A sleeping sandbox and a declined question are no failures.
import type { Problem } from '../../api'
import NoteBox from '../common/NoteBox.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { useTask } from '../server/task'
import { explain, t } from '../text'
import type { Access } from './access'

const props = defineProps<{ problem: Problem, access?: Access }>()
const emit = defineEmits<{ retry: [] }>()

const waking = useTask()

async function wake() {
  if (await waking.run(async () => props.access?.wake())) emit('retry')
}
</script>

<template>
  <template v-if="problem.reason === 'console.asleep'">
    <NoteBox tone="info">
      {{ explain(problem) }}
      <template #action>
        <el-button size="small" :loading="waking.isRunning" @click="wake">{{ t('confirm.wake.yes') }}</el-button>
      </template>
    </NoteBox>
    <ProblemNote v-if="waking.problem" :problem="waking.problem" />
  </template>
  <NoteBox v-else-if="problem.code === 'CANCELLED'" tone="info">
    {{ t('files.not-opened') }}
    <template #action><el-button size="small" @click="emit('retry')">{{ t('retry') }}</el-button></template>
  </NoteBox>
  <ProblemNote v-else :problem="problem">
    <el-button size="small" @click="emit('retry')">{{ t('retry') }}</el-button>
  </ProblemNote>
</template>
