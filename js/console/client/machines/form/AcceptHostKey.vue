<script setup lang="ts">
// A host key other than the pinned one. That is alarming at the old address, and expected at a new one.
// A jump host's key is accepted in that machine's own form.
import { computed } from 'vue'
import type { Problem } from '../../../api'
import { confirm } from '../../common/dialogs'
import NoteBox from '../../common/NoteBox.vue'
import { t } from '../../text'

const props = defineProps<{ problem?: Problem, pinned: string, isNewAddress?: boolean }>()
const emit = defineEmits<{ accept: [hostKey: string] }>()

const offered = computed(() => {
  if (props.problem?.code !== 'HOST_KEY' || props.problem.hop) return undefined
  return props.problem.message.match(/SHA256:[A-Za-z0-9+/]{43}/g)?.find((key) => !props.pinned.includes(key))
})

async function accept(hostKey: string) {
  if (await confirm('host-key', { hostKey })) emit('accept', hostKey)
}
</script>

<template>
  <NoteBox v-if="offered && isNewAddress" tone="info">
    {{ t('test.other-server') }}
    <div class="env-code">{{ offered }}</div>
    <template #action>
      <el-button size="small" @click="emit('accept', offered)">{{ t('test.use-host-key') }}</el-button>
    </template>
  </NoteBox>
  <el-button v-else-if="offered" size="small" @click="accept(offered)">{{ t('test.accept-host-key') }}</el-button>
</template>
