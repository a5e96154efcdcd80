<script setup lang="ts">
const OUTLINES = {
  environment: 'M4 3h16a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM6.5 9l3.5 3-3.5 3M13 15h4.5',
  success: 'M5 12.5l4.5 4.5L19 7.5',
  danger: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM9 9l6 6M15 9l-6 6',
  warning: 'M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1',
  info: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5.5M12 7.7v.1',
  busy: 'M12 3a9 9 0 1 1-9 9',
}

/** One of the above by `name`, or any `outline`. */
defineProps<{ name?: keyof typeof OUTLINES, outline?: string }>()
</script>

<template>
  <svg class="env-icon" :class="name" viewBox="0 0 24 24" aria-hidden="true">
    <path :d="name ? OUTLINES[name] : outline" />
  </svg>
</template>

<style scoped>
svg { flex: none; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round; }
svg:not(.k-icon) { width: 1.25em; height: 1.25em; }
.success { color: var(--k-color-success); }
.danger { color: var(--k-color-danger); }
.warning { color: var(--k-color-warning); }
.info, .busy { color: var(--k-color-primary); }

@media (prefers-reduced-motion: no-preference) {
  .busy { animation: turn 1s linear infinite; }
}

@keyframes turn {
  to { transform: rotate(1turn); }
}
</style>
