<script setup lang="ts">
import { computed } from 'vue'
import type { Folder } from '../../files/api'
import LineIcon from '../common/LineIcon.vue'
import { formatSize, formatTime, t } from '../text'
import { showPath } from './paths'

const OUTLINES = {
  directory: 'M3 5h6l2 2.5h10V19H3z',
  file: 'M6 3h8l5 5v13H6zM14 3v5h5',
  symlink: 'M5 19c0-7 4-10 13-10M13 4l5 5-5 5',
  other: 'M12 3l9 9-9 9-9-9z',
  download: 'M12 4v11M7 10.5l5 5 5-5M5 20h14',
  rename: 'M12 8H3v8h9M19 8h2v8h-2M15.5 4v16M13 4h5M13 20h5',
  remove: 'M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13',
}

const props = defineProps<{ entry: Folder['entries'][number] }>()
defineEmits<{ open: [], act: [action: 'download' | 'rename' | 'remove'] }>()

const name = computed(() => showPath(props.entry.name))
const actions = computed(() => (['download', 'rename', 'remove'] as const).slice(props.entry.type === 'file' ? 0 : 1))
/** Of a protected entry, the runner tells only the name and the type. */
const isProtected = computed(() => props.entry.mode === 0 && props.entry.mtimeMs === 0)
</script>

<template>
  <li class="entry">
    <LineIcon :class="entry.type" :outline="OUTLINES[entry.type]" />
    <button type="button" class="env-link name" @click="$emit('open')">{{ name }}</button>
    <span class="env-muted facts">
      <span>{{ entry.type === 'file' && !isProtected ? formatSize(entry.size) : t(`files.types.${entry.type}`) }}</span>
      <span>{{ isProtected ? t('files.protected') : formatTime(entry.mtimeMs) }}</span>
    </span>
    <span class="actions">
      <el-button
        v-for="action in actions"
        :key="action"
        text
        :title="t(`files.${action}`)"
        :aria-label="`${t(`files.${action}`)} ${name}`"
        @click="$emit('act', action)"
      >
        <LineIcon :outline="OUTLINES[action]" />
      </el-button>
    </span>
  </li>
</template>

<style scoped>
.env-list > .entry {
  display: grid;
  grid-template: 'icon name facts actions' / auto minmax(0, 1fr) 16rem 6.5rem;
  align-items: center;
  column-gap: 0.6rem;
  padding: 0.2rem 0;
}

.entry > svg { grid-area: icon; color: var(--fg2); }
.entry > .directory { color: var(--k-color-primary); }
.name { grid-area: name; white-space: pre-wrap; }
.facts { grid-area: facts; display: grid; grid-template-columns: 5.5rem 1fr; gap: 0.75rem; text-align: right; }
.actions { grid-area: actions; display: flex; justify-content: flex-end; }
.actions .el-button { margin: 0; padding: 0.5rem; }

@media (max-width: 768px) {
  .env-list > .entry { grid-template: 'icon name actions' 'icon facts actions' / auto minmax(0, 1fr) auto; }
  .facts { display: flex; flex-wrap: wrap; gap: 0 0.5rem; font-size: 0.75rem; }
}
</style>
