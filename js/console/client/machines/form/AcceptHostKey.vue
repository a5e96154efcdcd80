<script setup lang="ts">
import { computed } from 'vue'
import type { Problem } from '../../../api'
import { confirm } from '../../common/dialogs'
import { t } from '../../text'

const props = defineProps<{ problem?: Problem, pinned: string }>()
const emit = defineEmits<{ accept: [hostKey: string] }>()

const offered = computed(() => {
  if (props.problem?.code !== 'HOST_KEY') return undefined
  return props.problem.message.match(/SHA256:[A-Za-z0-9+/]{43}/g)?.find((key) => !props.pinned.includes(key))
})

async function accept(hostKey: string) {
  if (await confirm('host-key', { hostKey })) emit('accept', hostKey)
}
</script>

<template>
  <el-button v-if="offered" size="small" @click="accept(offered)">{{ t('test.accept-host-key') }}</el-button>
</template>
