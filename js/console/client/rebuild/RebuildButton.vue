<script setup lang="ts">
import type { SandboxInfo } from '../../../..'
import { t } from '../text'
import { rebuildOne, stopRebuild } from './actions'

defineProps<{ name: string, sandbox: SandboxInfo }>()
</script>

<template>
  <el-button v-if="sandbox.rebuilding" size="small" @click="stopRebuild(name, sandbox.conversationId)">
    {{ t('rebuild.stop') }}
  </el-button>
  <el-button v-else size="small" @click="rebuildOne(name, sandbox.conversationId)">{{ t('rebuild.one') }}</el-button>
</template>
