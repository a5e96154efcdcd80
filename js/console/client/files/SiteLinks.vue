<script setup lang="ts">
// Leads to the files and the changes of a machine or a sandbox.
import { useRouter } from 'vue-router'
import { t } from '../text'

const props = defineProps<{ name: string, conversationId?: string, size?: 'small' }>()

const router = useRouter()
const go = (tab: string) => router.push({ query: { tab, machine: props.name, conversation: props.conversationId } })
</script>

<template>
  <el-button v-for="tab in ['files', 'changes']" :key="tab" :size="size" @click="go(tab)">
    {{ t(`tabs.${tab}`) }}
  </el-button>
</template>
