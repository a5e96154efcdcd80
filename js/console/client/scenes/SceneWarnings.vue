<script setup lang="ts">
import type { SceneWarning } from '../../api'
import NoteBox from '../common/NoteBox.vue'
import { useOverview } from '../server/overview'
import { describeWarning } from './audience'

defineProps<{ warnings: SceneWarning[] }>()

const { scenes } = useOverview()
</script>

<template>
  <div class="env-stack" aria-live="polite">
    <NoteBox v-for="(warning, index) in warnings" :key="index" :tone="warning.kind === 'unseen' ? 'info' : 'warning'">
      {{ describeWarning(scenes, warning) }}
    </NoteBox>
  </div>
</template>
