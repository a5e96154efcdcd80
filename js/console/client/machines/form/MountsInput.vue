<script setup lang="ts">
import NoteBox from '../../common/NoteBox.vue'
import { t } from '../../text'
import type { Mount } from './draft'

const mounts = defineModel<Mount[]>({ required: true })
</script>

<template>
  <div v-for="(mount, index) in mounts" :key="index" class="env-row">
    <el-input v-model="mount.source" class="path" :placeholder="t('mounts.source')" :aria-label="t('mounts.source')" />
    <el-input v-model="mount.target" class="path" :placeholder="t('mounts.target')" :aria-label="t('mounts.target')" />
    <el-checkbox v-model="mount.writable">{{ t('mounts.writable') }}</el-checkbox>
    <el-button @click="mounts = mounts.filter((other) => other !== mount)">{{ t('remove') }}</el-button>
  </div>
  <NoteBox v-if="mounts.some(({ writable }) => writable)" tone="warning">{{ t('mounts.risk') }}</NoteBox>
  <div>
    <el-button size="small" @click="mounts = [...mounts, { source: '', target: '' }]">{{ t('mounts.add') }}</el-button>
  </div>
</template>

<style scoped>
.path { flex: 1 1 9rem; }
</style>
