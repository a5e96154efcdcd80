<script setup lang="ts">
defineProps<{ title: string, hint?: string }>()
</script>

<template>
  <section class="env-stack" :aria-label="title">
    <header class="env-row">
      <div class="env-grow">
        <h2 class="env-heading">{{ title }}</h2>
        <p v-if="hint" class="env-muted">{{ hint }}</p>
      </div>
      <slot name="action" />
    </header>
    <slot />
  </section>
</template>
