<script setup lang="ts">
// A failure in the page's language. The cause, which is English and may quote a machine, is folded.
import { computed, ref } from 'vue'
import type { Warning } from '../../../..'
import type { Problem } from '../../api'
import { explain, t, visible } from '../text'

/** `explanation` replaces the usual one. */
const props = defineProps<{ cause: Problem | Warning, explanation?: string }>()

const isUnfolded = ref(false)
const detail = computed(() => props.cause.message.split('\n').map(visible).join('\n'))
</script>

<template>
  <div>
    <strong v-if="cause.hop">{{ t('via.at', { name: cause.hop }) }}</strong>
    {{ explanation ?? explain(cause) }}
    <button v-if="detail" type="button" :aria-expanded="isUnfolded" @click="isUnfolded = !isUnfolded">
      {{ t('technical-detail') }}
    </button>
  </div>
  <div v-if="isUnfolded" class="env-code env-muted" lang="en">{{ detail }}</div>
</template>

<style scoped>
button {
  padding: 0;
  border: 0;
  font: inherit;
  font-size: 0.8125rem;
  color: var(--fg2);
  background: none;
  text-decoration: underline dotted;
  text-underline-offset: 0.2em;
  cursor: pointer;
}

button:focus-visible { outline: 2px solid var(--k-color-primary); outline-offset: 1px; }
</style>
