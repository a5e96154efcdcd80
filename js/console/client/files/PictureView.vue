<script setup lang="ts">
// A blob's address has the console's origin, so its type is only ever one that cannot hold a script.
import { useObjectUrl } from '@vueuse/core'
import { ref } from 'vue'
import NoteBox from '../common/NoteBox.vue'
import { openStream } from '../server/stream'
import { t } from '../text'
import type { Access } from './access'
import { useLatest } from '../server/latest'
import LoadProblem from './LoadProblem.vue'
import { nameOfPath, showPath } from './paths'

const props = defineProps<{ access: Access, path: string, mime: string }>()

const isDamaged = ref(false)
const picture = useLatest((signal) => props.access.read(async (request) => {
  const parts: BlobPart[] = []
  const collector = new WritableStream({ write: (chunk) => void parts.push(chunk) })
  await openStream('picture', { ...request, path: props.path }).readable.pipeTo(collector, { signal })
  return new Blob(parts, { type: props.mime })
}))
const address = useObjectUrl(() => picture.data)
void picture.load()
</script>

<template>
  <LoadProblem v-if="picture.problem" :problem="picture.problem" :access="access" @retry="picture.load" />
  <NoteBox v-else-if="isDamaged" tone="warning">{{ t('files.damaged') }}</NoteBox>
  <img
    v-else-if="address"
    class="env-picture"
    :src="address"
    :alt="showPath(nameOfPath(path))"
    @error="isDamaged = true"
  >
  <el-skeleton v-else :rows="4" animated :aria-label="t('loading')" />
</template>
