<script setup lang="ts">
// A failure, which scrolls into view when it happens. One that only repeats leaves the page where it is.
import { useTemplateRef, watch } from 'vue'
import type { Problem } from '../../api'
import NoteBox from './NoteBox.vue'
import ReasonText from './ReasonText.vue'

const props = defineProps<{ problem: Problem, title?: string }>()

const note = useTemplateRef('note')
watch([note, () => props.problem.reason ?? props.problem.code], () => {
  note.value?.$el.scrollIntoView({ block: 'nearest' })
}, { flush: 'post' })
</script>

<template>
  <NoteBox ref="note" tone="danger" class="problem">
    <strong v-if="title">{{ title }}</strong>
    <ReasonText :cause="problem" />
    <template #action><slot /></template>
  </NoteBox>
</template>

<style scoped>
.problem { scroll-margin: 1.25rem; }
</style>
