<script setup lang="ts">
import { t } from '../text'

const isTicked = defineModel<boolean | undefined>({ required: true })
</script>

<template>
  <div>
    <el-checkbox v-model="isTicked" class="offer">{{ t('approver.guard') }}</el-checkbox>
    <p class="env-muted">{{ t('approver.guard-hint') }}</p>
  </div>
</template>

<style scoped>
.offer { height: auto; white-space: normal; }
</style>
