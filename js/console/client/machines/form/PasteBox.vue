<script setup lang="ts">
// Fills in the form from text that the kind understands, such as a command line.
import { computed, ref, shallowRef } from 'vue'
import type { Pasted } from '../../../../service/kinds/types'
import FormItem from '../../common/FormItem.vue'
import NoteBox from '../../common/NoteBox.vue'
import { call } from '../../server/call'
import { useTask } from '../../server/task'
import { formatList, t, visible } from '../../text'
import type { Draft } from './draft'
import { wordingOf } from './wording'

const props = defineProps<{ kind: string, example: string, draft: Draft, hasName: boolean }>()
const emit = defineEmits<{ edit: [name: string, entry: string] }>()

const text = ref('')
const task = useTask()
const pasted = shallowRef<Pasted>()
const filled = computed(() => Object.entries(pasted.value?.values ?? {}).filter(([, value]) => value)
  .map(([name]) => wordingOf(props.kind, name, 'label') ?? name))

function fill() {
  pasted.value = undefined
  if (!text.value.trim()) return
  return task.run(async (options) => {
    const { values, ...notes } = await call('paste', { kind: props.kind, text: text.value }, options)
    if (props.hasName || props.draft.name) delete values.name
    for (const [name, value] of Object.entries(values)) emit('edit', name, value)
    pasted.value = { values, ...notes }
  })
}

/** The text has arrived by the next task. */
const fillAfterPaste = () => setTimeout(fill)
</script>

<template>
  <div class="env-stack">
    <FormItem v-slot="control" :label="wordingOf(kind, 'paste', 'label') ?? ''" :problem="task.problem">
      <div class="line" @paste="fillAfterPaste">
        <el-input
          v-model="text"
          v-bind="control"
          type="textarea"
          :autosize="{ minRows: 1, maxRows: 8 }"
          :placeholder="example"
          resize="none"
          autocapitalize="off"
          spellcheck="false"
        />
        <el-button @click="fill">{{ t('paste.fill') }}</el-button>
      </div>
    </FormItem>
    <NoteBox v-if="pasted" :tone="pasted.missing.length + pasted.ignored.length > 0 ? 'warning' : 'success'">
      <div>{{ t('paste.filled', { fields: formatList(filled) }) }}</div>
      <template v-if="pasted.missing.length > 0">
        <div>{{ t('paste.missing', { count: pasted.missing.length }) }}</div>
        <div v-for="line in pasted.missing" :key="line" class="env-code">{{ visible(line) }}</div>
      </template>
      <template v-if="pasted.ignored.length > 0">
        <div>{{ t('paste.ignored') }}</div>
        <div class="env-code">{{ pasted.ignored.map(visible).join('\n') }}</div>
      </template>
    </NoteBox>
  </div>
</template>

<style scoped>
.line { display: flex; align-items: flex-start; gap: 0.5rem; }
</style>
