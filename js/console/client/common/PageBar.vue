<script setup lang="ts">
// Pages through a long list. It is not shown for a list of one page.
import { computed } from 'vue'
import { t } from '../text'

const props = defineProps<{ total: number, size: number }>()
/** The first is 1. */
const page = defineModel<number>({ required: true })

const last = computed(() => Math.max(1, Math.ceil(props.total / props.size)))
const go = (wanted: number) => page.value = Math.min(Math.max(1, Math.floor(wanted) || 1), last.value)
</script>

<template>
  <nav v-if="last > 1 || page > 1" class="env-row pages" :aria-label="t('pages.label')">
    <el-button :disabled="page === 1" @click="go(page - 1)">{{ t('pages.previous') }}</el-button>
    <el-input-number
      :model-value="page"
      :min="1"
      :max="Math.max(last, page)"
      :controls="false"
      :aria-label="t('pages.number')"
      @change="go(Number($event))"
    />
    <span class="env-muted">/ {{ last }}</span>
    <el-button :disabled="page >= last" @click="go(page + 1)">{{ t('pages.next') }}</el-button>
  </nav>
</template>

<style scoped>
.pages { justify-content: center; }
.el-input-number { width: 4.5rem; }
</style>
