<script setup lang="ts">
// A person, a chat or a conversation. Anyone can choose a name, so the id stands beside it, in a style of its own.
import { computed } from 'vue'
import type { NameKind } from '../../people-api'
import { nameAndId } from '../server/names'

const props = defineProps<{ kind: NameKind, id: string }>()

const shown = computed(() => nameAndId(props.kind, props.id))
</script>

<template>
  <span class="known">
    <bdi v-if="shown.name">{{ shown.name }}</bdi>{{ shown.name && shown.id && ' ' }}<bdi v-if="shown.id" class="id">
      {{ shown.id }}</bdi>
  </span>
</template>

<style scoped>
.known { overflow-wrap: anywhere; }
/* Stacked accents stay on their own line. */
bdi { display: inline-block; max-width: 100%; overflow: clip; }

.id {
  padding: 0 0.3em;
  border-radius: 4px;
  background: var(--k-hover-bg);
  color: var(--fg2);
  font: normal 0.75rem / 1.6 var(--font-family-code);
}
</style>
