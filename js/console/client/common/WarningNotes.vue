<script setup lang="ts">
import { computed } from 'vue'
import type { Warning } from '../../../..'
import NoteBox from './NoteBox.vue'
import ReasonText from './ReasonText.vue'

const props = defineProps<{ warnings: Warning[] }>()

const distinct = computed(() => new Map(props.warnings.map((warning) => [warning.reason + warning.message, warning])))
</script>

<template>
  <NoteBox v-for="[key, warning] in distinct" :key="key" tone="warning"><ReasonText :cause="warning" /></NoteBox>
</template>
