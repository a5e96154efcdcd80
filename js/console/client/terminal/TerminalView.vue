<script setup lang="ts">
import { useResizeObserver } from '@vueuse/core'
import { FitAddon } from '@xterm/addon-fit'
import { onMounted, useTemplateRef, watch } from 'vue'
import type { TerminalPlace } from '../../api'
import NoteBox from '../common/NoteBox.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { t } from '../text'
import { closeTerminal } from './close'
import { useConnection } from './connection'
import { useScreen } from './screen'

/** Those that a phone's keyboard lacks. */
const KEYS = { 'Esc': '\x1b', 'Tab': '\t', 'Ctrl+C': '\x03', '↑': 'A', '↓': 'B' }

const props = defineProps<{ place: TerminalPlace, mayStart: boolean }>()
const emit = defineEmits<{ end: [] }>()

const view = useTemplateRef('view')
const screen = useScreen({ fontSize: 13 })
const fitter = new FitAddon()
screen.loadAddon(fitter)
const connection = useConnection(screen, props.place)

/** Leaving, pasting, and copying a selection. With no shell to take them, all keys are the page's. */
function isForBrowser({ key, ctrlKey, shiftKey, altKey }: KeyboardEvent) {
  if (connection.state !== 'open' || (key === 'Tab' && shiftKey)) return true
  const letter = ctrlKey && !altKey ? key.toLowerCase() : ''
  return letter === 'v' || (letter === 'c' && screen.hasSelection())
}

screen.attachCustomKeyEventHandler((event) => {
  // The drawer would close, also on the Escape that cancels an input method's candidate.
  if (event.code === 'Escape' && connection.state === 'open') event.stopPropagation()
  return !isForBrowser(event)
})

function press(key: string) {
  const isArrow = /[AB]/.test(key)
  screen.input(isArrow ? `\x1b${screen.modes.applicationCursorKeysMode ? 'O' : '['}${key}` : key)
  screen.focus()
}

/** Otherwise Ctrl+C would go on copying, and interrupt nothing. */
const afterCopy = () => screen.clearSelection()

async function end() {
  if (await closeTerminal(props.place)) emit('end')
}

useResizeObserver(view, () => fitter.fit())
watch(() => connection.state === 'open', (isOpen) => isOpen && screen.focus())
onMounted(() => {
  if (view.value) screen.open(view.value)
  fitter.fit()
  void connection.connect(props.mayStart)
})
</script>

<template>
  <div class="env-stack terminal-view">
    <div class="env-row">
      <p class="env-muted hint" role="status">
        {{ connection.state === 'connecting' ? t('terminal.connecting') : t('terminal.keys') }}
      </p>
      <el-button v-if="connection.state === 'open'" size="small" @click="end">{{ t('terminal.end') }}</el-button>
    </div>
    <ProblemNote v-if="connection.problem" :problem="connection.problem">
      <el-button size="small" @click="connection.connect(mayStart)">{{ t('terminal.reconnect') }}</el-button>
    </ProblemNote>
    <NoteBox v-else-if="connection.state === 'ended'" tone="info">
      {{ t('terminal.ended') }}
      <template #action>
        <el-button size="small" @click="connection.connect(true)">{{ t('terminal.start') }}</el-button>
      </template>
    </NoteBox>
    <div class="env-screen" @copy="afterCopy"><div ref="view" /></div>
    <div v-if="connection.state === 'open'" class="env-row keys">
      <el-button v-for="(key, name) in KEYS" :key="name" size="small" @mousedown.prevent @click="press(key)">
        {{ name }}
      </el-button>
    </div>
    <p class="env-muted">{{ place.conversationId ? t('terminal.about-sandbox') : t('terminal.about') }}</p>
  </div>
</template>

<style scoped>
/* The drawer's height, less its header and padding. */
.terminal-view { height: calc(100dvh - 6.25rem); min-height: 16rem; gap: 0.5rem; }
.hint { flex: 1 1 10rem; }
.env-screen { flex: 1 1 0; min-height: 0; }
.env-screen > div { height: 100%; overflow: hidden; }

@media (pointer: fine) and (min-width: 600px) {
  .keys { display: none; }
}
</style>
