<script setup lang="ts" generic="Value extends string">
import { t } from '../text'

/** Each value is shown as the message `<messages>.<value>`. */
defineProps<{ label: string, values: readonly Value[], messages: string }>()
const model = defineModel<Value>({ required: true })
</script>

<template>
  <el-radio-group :model-value="model" :aria-label="label" @update:model-value="model = $event as Value">
    <el-radio-button v-for="value in values" :key="value" :value="value">
      {{ t(`${messages}.${value}`) }}
    </el-radio-button>
  </el-radio-group>
</template>

<style scoped>
:deep(input:focus-visible + span) { outline: 2px solid var(--fg1); outline-offset: -2px; }
</style>
