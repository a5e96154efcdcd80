<script setup lang="ts">
// One path of a change set. A file unfolds to its diff.
import { computed, ref } from 'vue'
import type { Change } from '../../../..'
import { lazy } from '../common/lazy'
import StatusBadge from '../common/StatusBadge.vue'
import type { Access } from '../files/access'
import { useLatest } from '../server/latest'
import LoadProblem from '../files/LoadProblem.vue'
import { showPath } from '../files/paths'
import { call } from '../server/call'
import { formatSize, message, t } from '../text'

const TextDiff = lazy(() => import('../common/TextDiff.vue'))
const TONES = { added: 'success', changed: 'primary', moved: 'info', removed: 'danger' } as const

const props = defineProps<{ access: Access, id: string, change: Change, startsOpen: boolean, offersUndo: boolean }>()
defineEmits<{ undo: [] }>()

const isOpen = ref(false)
const name = [props.change.from, props.change.path].flatMap((path) => (path ? showPath(path) : [])).join(' → ')
const input = { id: props.id, path: props.change.path, change: props.change.change }
let isClicked = false
const comparison = useLatest((signal) => (isClicked
  ? props.access.read((request) => call('compareChange', { ...request, ...input }, { signal }))
  : call('compareChange', { ...props.access.site, ...input }, { signal })))
const sizes = computed(() => {
  const { data } = comparison
  const known = data?.kind === 'text' ? [] : [data?.beforeSize, data?.afterSize]
  return known.flatMap((size) => (size === undefined ? [] : formatSize(size))).join(' → ')
})

function toggle() {
  isClicked = true
  isOpen.value = !isOpen.value
  if (isOpen.value) void comparison.load()
}

// One that needs a confirmation waits for a click.
if (props.startsOpen && props.change.type === 'file') {
  void comparison.load().then(() => isOpen.value ||= !comparison.problem)
}
</script>

<template>
  <li class="env-stack change">
    <div class="env-row">
      <StatusBadge :tone="TONES[change.change]">{{ message(`changes.kinds.${change.change}`) }}</StatusBadge>
      <span class="env-code env-grow">{{ name }}</span>
      <span v-if="change.type !== 'file'" class="env-muted">{{ t(`files.types.${change.type}`) }}</span>
      <el-button
        v-else
        size="small"
        :aria-expanded="isOpen"
        :aria-label="`${t('changes.diff')} ${name}`"
        @click="toggle"
      >
        {{ t('changes.diff') }}
      </el-button>
      <el-button v-if="offersUndo" size="small" :aria-label="`${t('changes.undo')} ${name}`" @click="$emit('undo')">
        {{ t('changes.undo') }}
      </el-button>
    </div>
    <p v-if="change.lost" class="env-muted">
      {{ t('changes.lost', { cause: message(`changes.causes.${change.lost}`) }) }}
    </p>
    <template v-if="isOpen">
      <el-skeleton v-if="comparison.isLoading" :rows="1" animated :aria-label="t('loading')" />
      <LoadProblem
        v-else-if="comparison.problem"
        :problem="comparison.problem"
        :access="access"
        @retry="comparison.load"
      />
      <TextDiff
        v-else-if="comparison.data?.kind === 'text'"
        :before="comparison.data.before"
        :after="comparison.data.after"
      />
      <p v-else-if="comparison.data" class="env-muted">
        {{ t(`changes.no-diff.${comparison.data.kind}`) }} {{ sizes }}
      </p>
    </template>
  </li>
</template>

<style scoped>
.change { gap: 0.5rem; }
</style>
