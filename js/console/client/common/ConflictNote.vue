<script setup lang="ts">
// What others have changed since a form was opened. It comes into view when that makes a save fail.
import { useTemplateRef, watch } from 'vue'
import type { Revision } from '../server/revision'
import { t } from '../text'
import NoteBox from './NoteBox.vue'

const props = defineProps<{
  revision: Revision
  wasRefused: boolean
  labelOf: (field: string) => string
  spell: (field: string, value: unknown) => string
}>()
const emit = defineEmits<{ catchUp: [] }>()

const root = useTemplateRef('root')
watch([root, () => props.wasRefused], () => {
  if (props.wasRefused) root.value?.scrollIntoView({ block: 'center' })
}, { flush: 'post' })
</script>

<template>
  <div ref="root">
    <NoteBox :tone="wasRefused ? 'danger' : 'warning'">
      <strong>{{ t(wasRefused ? 'conflict.refused' : 'conflict.title') }}</strong>
      <ul>
        <li v-for="{ field, from, to, isContested } in revision.differences" :key="field">
          {{ t('conflict.change', { label: labelOf(field), from: spell(field, from), to: spell(field, to) }) }}
          <div v-if="isContested" class="env-muted">{{ t('conflict.contested') }}</div>
        </li>
        <li v-if="revision.differences.length === 0">{{ t('conflict.nothing-shown') }}</li>
      </ul>
      {{ t('conflict.hint') }}
      <template #action>
        <el-button size="small" @click="emit('catchUp')">{{ t('conflict.catch-up') }}</el-button>
      </template>
    </NoteBox>
  </div>
</template>

<style scoped>
ul { margin: 0.35rem 0; padding-left: 1.25rem; }
</style>
