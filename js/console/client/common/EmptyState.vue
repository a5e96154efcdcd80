<script setup lang="ts">
defineProps<{ title: string, hint: string }>()
</script>

<template>
  <div class="empty env-stack">
    <strong>{{ title }}</strong>
    <p class="env-muted">{{ hint }}</p>
    <slot />
  </div>
</template>

<style scoped>
.empty {
  align-items: center;
  gap: 0.5rem;
  padding: 2.5rem 1rem;
  border: 1px dashed var(--k-color-border);
  border-radius: 8px;
  text-align: center;
}
</style>
