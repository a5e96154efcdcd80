<script setup lang="ts">
import { computed } from 'vue'
import { useOverview } from '../server/overview'
import { t } from '../text'

const props = defineProps<{ kinds?: string[], except?: string }>()

const { machines } = useOverview()
const offered = computed(() => machines.value.filter(({ name, kind }) => (
  name !== props.except && (props.kinds?.includes(kind) ?? true)
)))
</script>

<template>
  <el-select filterable :no-data-text="t('machines.empty')" :no-match-text="t('machines.no-match')">
    <el-option v-for="{ name, kind } in offered" :key="name" :value="name" :label="name">
      {{ name }} <span class="env-muted">{{ t(`kinds.${kind}.name`) }}</span>
    </el-option>
  </el-select>
</template>
