<script setup lang="ts">
import type { Problem } from '../../api'
import NoteBox from './NoteBox.vue'
import ReasonText from './ReasonText.vue'

defineProps<{ problem: Problem, title?: string }>()
</script>

<template>
  <NoteBox tone="danger">
    <strong v-if="title">{{ title }}</strong>
    <ReasonText :cause="problem" />
    <template #action><slot /></template>
  </NoteBox>
</template>
