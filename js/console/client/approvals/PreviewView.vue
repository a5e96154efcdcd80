<script setup lang="ts">
import { computed } from 'vue'
import type { DiffLine, Excerpt, Preview } from '../../../..'
import DiffView from '../common/DiffView.vue'
import NoteBox from '../common/NoteBox.vue'
import ReasonText from '../common/ReasonText.vue'
import { formatSize, message, visible } from '../text'

interface Block { title: string, name?: string, text?: string, diff?: DiffLine[], isCut?: boolean }

const props = defineProps<{ preview: Preview }>()

const say = (key: string, parameters = {}) => message(`preview.${key}`, parameters).replace(/[:：]$|^⚠ /, '')

const sizeOf = (bytes?: number) => (bytes === undefined ? say('unknown-size') : formatSize(bytes))

const contentOf = ({ text, isCut }: Excerpt) => ({ text: text?.replaceAll('\r\n', '\n'), isCut })

function blocksOf(preview: Preview): Block[] {
  switch (preview.kind) {
    case 'edit': {
      const { count, diff, isCut } = preview
      return [{ title: say(count > 1 ? 'edit-many' : 'edit', { count }), diff, isCut }]
    }
    case 'write': {
      const { size, replacedSize: old } = preview
      const key = old === undefined ? 'write' : old === null ? 'create' : 'replace'
      return [{ title: say(key, { size: sizeOf(size), old: sizeOf(old ?? 0) }), ...contentOf(preview) }]
    }
    case 'move':
      return [
        { title: say(`move.${preview.type ?? 'other'}`), text: visible(preview.from) },
        { title: say('move-to'), text: visible(preview.to) },
      ]
    case 'copy': {
      const { type, files, folders, size } = preview
      return [{ title: say(`copy.${type}`, { files, folders, size: sizeOf(size) }) }]
    }
    case 'remove': {
      const { type, files, folders, size, isPartial } = preview
      const key = isPartial ? 'partly-counted' : type === 'directory' && !files && !folders ? 'empty' : type
      return [{ title: say(`remove.${key}`, { files, folders, size: sizeOf(size) }) }]
    }
    case 'command':
      return preview.scripts.map((script) => ({
        title: script.text === undefined ? say('not-text') : say('script', { size: sizeOf(script.size) }),
        name: script.path,
        ...contentOf(script),
      }))
    case 'failure':
      return []
  }
}

const blocks = computed(() => blocksOf(props.preview))
</script>

<template>
  <div v-if="preview.kind === 'failure'">
    <ReasonText :cause="{ reason: '', message: preview.message }" :explanation="say('failure')" />
  </div>
  <div v-for="({ title, name, text, diff, isCut }, index) in blocks" :key="index" class="preview">
    <div :class="{ 'env-muted': !['write', 'remove', 'copy'].includes(preview.kind) }">{{ title }}</div>
    <strong v-if="name" class="env-code">{{ visible(name) }}</strong>
    <pre v-if="text" class="env-code box">{{ text.split('\n').map(visible).join('\n') }}</pre>
    <DiffView v-if="diff" :diff="diff" />
    <NoteBox v-if="isCut" tone="warning">{{ say('cut') }}</NoteBox>
  </div>
  <NoteBox v-if="preview.kind === 'command' && preview.isPartial" tone="warning">{{ say('more-scripts') }}</NoteBox>
</template>

<style scoped>
.preview { display: flex; flex-direction: column; gap: 0.2rem; }
/* No inner scrolling: a part that is out of sight would be approved unseen. */
.box { padding: 0.6rem 0.75rem; border-radius: 6px; background: var(--bg1); }
</style>
