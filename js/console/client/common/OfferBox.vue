<script setup lang="ts">
defineProps<{ label: string, hint: string }>()
const isTicked = defineModel<boolean | undefined>({ required: true })
</script>

<template>
  <div>
    <el-checkbox v-model="isTicked" class="offer">{{ label }}</el-checkbox>
    <p class="env-muted">{{ hint }}</p>
  </div>
</template>

<style scoped>
.offer { height: auto; white-space: normal; }
</style>
