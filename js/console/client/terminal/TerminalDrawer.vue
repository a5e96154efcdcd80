<script setup lang="ts">
import { computed } from 'vue'
import type { TerminalPlace } from '../../api'
import { lazy } from '../common/lazy'
import SideDrawer from '../common/SideDrawer.vue'
import { nameOf } from '../server/names'
import { t } from '../text'

const TerminalView = lazy(() => import('./TerminalView.vue'))

const props = defineProps<{ place: TerminalPlace, mayStart: boolean }>()
const emit = defineEmits<{ close: [] }>()

const title = computed(() => {
  const { name, conversationId } = props.place
  return [t('terminal.title', { name }), conversationId && nameOf('conversation', conversationId)].filter(Boolean)
})
</script>

<template>
  <SideDrawer is-wide :title="title.join(' · ')" @close="emit('close')">
    <TerminalView :place="place" :may-start="mayStart" @end="emit('close')" />
  </SideDrawer>
</template>
