<script setup lang="ts">
import LineIcon from './LineIcon.vue'

defineProps<{ tone: 'success' | 'warning' | 'danger' | 'info' }>()
</script>

<template>
  <div class="note" :class="tone" :role="tone === 'danger' ? 'alert' : 'note'">
    <LineIcon :name="tone" />
    <div class="content">
      <div class="text"><slot /></div>
      <slot name="action" />
    </div>
  </div>
</template>

<style scoped>
.note { display: flex; gap: 0.6rem; padding: 0.65rem 0.85rem; border-radius: 8px; line-height: 1.55; }
.note > svg { margin-top: 0.2em; }
.content { display: flex; flex: 1; flex-wrap: wrap; align-items: center; gap: 0.5rem 1rem; min-width: 0; }
.text { flex: 1 1 22rem; min-width: 0; overflow-wrap: anywhere; }
.note.success { background: var(--k-color-success-fade); }
.note.warning { background: var(--k-color-warning-fade); }
.note.danger { background: var(--k-color-danger-fade); }
.note.info { background: var(--k-color-primary-fade); }
</style>
