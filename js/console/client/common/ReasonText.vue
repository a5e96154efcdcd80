<script setup lang="ts">
import { computed } from 'vue'
import type { Warning } from '../../../..'
import type { Problem } from '../../api'
import { lookUp } from '../text'

const props = defineProps<{ cause: Problem | Warning }>()

const explanation = computed(() => {
  const { cause } = props
  return lookUp(`reasons.${cause.reason}`) ?? ('code' in cause ? lookUp(`page.codes.${cause.code}`) : undefined)
})
</script>

<template>
  <div>{{ explanation ?? cause.message }}</div>
  <div v-if="explanation" class="env-code env-muted" lang="en">{{ cause.message }}</div>
</template>
