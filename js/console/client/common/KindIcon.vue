<script setup lang="ts">
import type { MachineConfig } from '../../../..'
import LineIcon from './LineIcon.vue'

defineProps<{ kind: MachineConfig['kind'] }>()
</script>

<template>
  <span class="kind-icon" :class="kind"><LineIcon :name="kind" /></span>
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
  color: rgb(var(--hue));
  background: rgb(var(--hue) / 14%);
}

.local { --hue: 32 168 130; }
.ssh { --hue: 146 116 245; }
.docker { --hue: 46 148 240; }
.e2b { --hue: 238 132 36; }
</style>
