<script setup lang="ts">
import type { KindRow } from '../../api'
import LineIcon from './LineIcon.vue'

defineProps<{ kind: KindRow }>()
</script>

<template>
  <span class="kind-icon" :style="{ color: kind.icon.color }"><LineIcon :outline="kind.icon.path" /></span>
</template>

<style scoped>
.kind-icon {
  display: grid;
  flex: none;
  place-items: center;
  width: 2.125em;
  height: 2.125em;
  border-radius: 8px;
  font-size: 1.125rem;
  background: color-mix(in srgb, currentColor 14%, transparent);
}
</style>
