<script setup lang="ts">
// The console's el-tag is hard to read in the dark theme.
defineProps<{ tone: 'primary' | 'success' | 'warning' | 'danger' | 'info' }>()
</script>

<template>
  <span class="badge" :style="{ '--tone': `var(--k-color-${tone})`, '--fade': `var(--k-color-${tone}-fade)` }">
    <slot />
  </span>
</template>

<style scoped>
.badge {
  flex: none;
  padding: 0 0.5em;
  border: 1px solid var(--tone);
  border-radius: 1em;
  font-size: 0.75rem;
  font-weight: normal;
  line-height: 1.5;
  white-space: nowrap;
  color: var(--fg1);
  background: var(--fade);
}
</style>
