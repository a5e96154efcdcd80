<script setup lang="ts">
// Shows a file, and edits it if it is text. Nothing of it is ever rendered as markup.
import { message } from '@koishijs/client'
import { computed, nextTick, ref, useTemplateRef, watch } from 'vue'
import { confirm } from '../common/dialogs'
import { lazy } from '../common/lazy'
import NoteBox from '../common/NoteBox.vue'
import ProblemNote from '../common/ProblemNote.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { call } from '../server/call'
import { formatSize, formatTime, t } from '../text'
import type { Access } from './access'
import { useEditing } from './editing'
import { useLatest } from '../server/latest'
import LoadProblem from './LoadProblem.vue'
import { nameOfPath, showPath } from './paths'
import PictureView from './PictureView.vue'
import TransferList from './TransferList.vue'
import { download } from './transfers'

const TextEditor = lazy(() => import('./TextEditor.vue'))
const TextDiff = lazy(() => import('../common/TextDiff.vue'))

const props = defineProps<{ access: Access, path: string, isNew?: boolean }>()
const emit = defineEmits<{ close: [], saved: [] }>()

const name = showPath(nameOfPath(props.path))
const head = useTemplateRef('head')
const editing = useEditing(props.access, props.path)
/** Unset while the server's own choice holds. */
const encoding = ref(editing.draft?.encoding)
const file = useLatest((signal) => props.access.read((request) => (
  call('openFile', { ...request, path: props.path, encoding: encoding.value }, { signal })
)))
const text = computed(() => (file.data?.kind === 'text' ? file.data : undefined))
/** In an `img` an SVG runs nothing, and a `data:` address has no origin if it is opened alone. */
const drawing = computed(() => /\.svg$/i.test(props.path) && text.value && !text.value.isCut
  && `data:image/svg+xml,${encodeURIComponent(text.value.text.replace(/\p{Cs}/gu, ''))}`)
const isDrawingDamaged = ref(false)

const edit = () => text.value && editing.start(text.value, encoding.value)
watch(encoding, file.load)
watch(drawing, () => isDrawingDamaged.value = false)
watch(() => editing.conflict ?? editing.unencodable, (news) => news && head.value?.scrollIntoView(), { flush: 'post' })
if (!editing.draft) void file.load().then(() => props.isNew && edit())

async function showFile() {
  editing.stop()
  await nextTick()
  head.value?.focus()
  await file.load()
}

async function save(replaces?: boolean) {
  if (!editing.isDirty || !await editing.save(replaces)) return
  message.success(t('files.saved', { name }))
  emit('saved')
  await showFile()
}

async function cancel() {
  if (!editing.isDirty || await confirm('discard')) await showFile()
}

function close() {
  editing.stop()
  emit('close')
}
</script>

<template>
  <SideDrawer :title="name" is-wide :is-dirty="editing.isDirty" @close="close">
    <div class="env-stack">
      <div ref="head" class="env-row head" tabindex="-1">
        <span class="env-code env-muted env-grow">{{ showPath(path) }}</span>
        <span v-if="file.data" class="env-muted">
          {{ formatSize(file.data.size) }} · {{ formatTime(file.data.mtimeMs) }}
        </span>
        <el-select
          v-if="text"
          :model-value="encoding ?? text.encoding.replace(' with BOM', ' BOM').replace(' and ', ' + ')"
          size="small"
          :disabled="Boolean(editing.draft)"
          :aria-label="t('files.encoding')"
          @update:model-value="encoding = $event"
        >
          <el-option v-for="each in text.encodings" :key="each" :value="each" />
        </el-select>
      </div>
      <NoteBox v-if="text?.text.includes('\ufffd') && !text.isCut" tone="warning">{{ t('files.bad-bytes') }}</NoteBox>

      <template v-if="editing.draft">
        <ProblemNote v-if="editing.problem" :problem="editing.problem" :title="t('files.not-saved')" />
        <NoteBox v-if="editing.unencodable" tone="danger">{{ t('files.unencodable', editing.unencodable) }}</NoteBox>
        <template v-if="editing.conflict">
          <NoteBox tone="danger">
            {{ t(editing.conflict.present ? 'files.conflict' : 'files.conflict-gone') }}
            <template #action>
              <el-button size="small" @click="save(true)">{{ t('files.save-anyway') }}</el-button>
            </template>
          </NoteBox>
          <TextDiff
            v-if="editing.conflict.present?.kind === 'text' && !editing.conflict.present.isCut"
            :before="editing.draft.base"
            :after="editing.conflict.present.text.replace(/\r\n?/g, '\n')"
          />
        </template>
        <TextEditor
          :initial="editing.draft.text"
          :label="name"
          :is-read-only="editing.isSaving"
          @change="editing.type"
          @save="save()"
        />
      </template>
      <LoadProblem v-else-if="file.problem" :problem="file.problem" :access="access" @retry="file.load" />
      <el-skeleton v-else-if="!file.data || file.isLoading" :rows="4" animated :aria-label="t('loading')" />
      <PictureView v-else-if="file.data.kind === 'picture'" :access="access" :path="path" :mime="file.data.mime" />
      <NoteBox v-else-if="!text" tone="info">{{ t('files.binary') }}</NoteBox>
      <template v-else>
        <NoteBox v-if="text.isCut" tone="info">{{ t('files.cut') }}</NoteBox>
        <img
          v-if="drawing && !isDrawingDamaged"
          class="env-picture"
          :src="drawing"
          :alt="name"
          @error="isDrawingDamaged = true"
        >
        <pre v-if="text.text" class="env-code text">{{ text.text.replace(/\r\n?/g, '\n') }}</pre>
        <p v-else class="env-muted">{{ t('files.empty-file') }}</p>
      </template>
      <TransferList v-if="!editing.draft" />
    </div>
    <template #footer>
      <template v-if="editing.draft">
        <el-button @click="cancel">{{ t('cancel') }}</el-button>
        <el-button type="primary" :disabled="!editing.isDirty" :loading="editing.isSaving" @click="save()">
          {{ t('save') }}
        </el-button>
      </template>
      <template v-else>
        <el-button :disabled="!file.data" @click="download(access, path, file.data?.size ?? 0)">
          {{ t('files.download') }}
        </el-button>
        <el-button v-if="text && !text.isCut" type="primary" :disabled="file.isLoading" @click="edit">
          {{ t('files.edit') }}
        </el-button>
      </template>
    </template>
  </SideDrawer>
</template>

<style scoped>
.head { outline: none; scroll-margin: 1.25rem; }
.head > .env-code { flex-basis: 14rem; }
.head > .el-select { width: 10rem; }
.text { padding: 0.6rem 0.75rem; border-radius: 6px; line-height: 1.55; tab-size: 4; background: var(--bg1); }
</style>
