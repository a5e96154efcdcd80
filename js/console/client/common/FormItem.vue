<script setup lang="ts">
// A label, a control, and under it the server's complaint about it. The slot gets the control's attributes.
import { computed, nextTick, ref, useId, useTemplateRef, watch } from 'vue'
import type { Problem } from '../../api'
import ReasonText from './ReasonText.vue'

const props = defineProps<{
  label: string
  hint?: string
  isRequired?: boolean
  problem?: Problem
  explanation?: string
}>()

const id = useId()
const root = useTemplateRef('root')
/** A complaint is about the value that was sent, so it goes once that has been edited. */
const isEdited = ref(false)
const fault = computed(() => isEdited.value ? undefined : props.problem)
const control = computed(() => ({
  id,
  'aria-describedby': `${id}-notes`,
  'aria-invalid': Boolean(fault.value),
  'aria-required': props.isRequired,
}))

watch(() => props.problem, async (problem) => {
  isEdited.value = false
  if (!problem) return
  // After any note about the same problem, which also scrolls.
  await nextTick()
  root.value?.querySelector<HTMLElement>('input, textarea')?.focus({ preventScroll: true })
  root.value?.scrollIntoView({ block: 'center' })
}, { flush: 'post' })
</script>

<template>
  <div ref="root" class="item" :class="{ invalid: fault }" @input="isEdited = true">
    <div><label :for="id">{{ label }}</label><span v-if="isRequired" class="star" aria-hidden="true"> *</span></div>
    <slot v-bind="control" />
    <div v-if="fault || hint" :id="`${id}-notes`">
      <div v-if="fault" class="fault" role="alert"><ReasonText :cause="fault" :explanation="explanation" /></div>
      <p v-else class="env-muted">{{ hint }}</p>
    </div>
  </div>
</template>

<style scoped>
.item { display: flex; flex-direction: column; align-items: stretch; gap: 0.3rem; min-width: 0; }
.item > :deep(.el-switch) { align-self: flex-start; height: 1.5rem; }
label { font-weight: 500; }
.star, .fault { color: var(--k-color-danger); }
.fault { font-size: 0.8125rem; line-height: 1.55; }
.invalid { --el-border-color: var(--k-color-danger); --el-color-primary: var(--k-color-danger); }
</style>
