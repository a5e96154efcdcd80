<script setup lang="ts">
// It takes `initial` once, and reports each change with LF for a line end. Tab leaves it, as it does any other field.
import { defaultKeymap, history, historyKeymap, insertNewline } from '@codemirror/commands'
import { search, searchKeymap } from '@codemirror/search'
import { EditorState } from '@codemirror/state'
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view'
import { onBeforeUnmount, onMounted, useTemplateRef } from 'vue'
import { t } from '../text'

/** CodeMirror's own words, which are the keys of its translations. */
const PHRASES = [
  'Find', 'Replace', 'next', 'previous', 'all', 'match case', 'regexp', 'by word', 'replace', 'replace all', 'close',
  'Go to line', 'go', 'current match', 'on line', 'replaced match on line $', 'replaced $ matches', 'Control character',
]

const props = defineProps<{ initial: string, label: string, isReadOnly: boolean }>()
const emit = defineEmits<{ change: [text: string], save: [] }>()

const root = useTemplateRef('root')
let view: EditorView | undefined

function save() {
  emit('save')
  return true
}

onMounted(() => {
  view = new EditorView({
    parent: root.value as HTMLElement,
    doc: props.initial,
    extensions: [
      lineNumbers(),
      history(),
      search({ top: true }),
      EditorState.changeFilter.of(() => !props.isReadOnly),
      highlightSpecialChars(),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ 'aria-label': props.label }),
      EditorState.phrases.of(Object.fromEntries(PHRASES.map((phrase) => [phrase, t(`files.editor.${phrase}`)]))),
      keymap.of([
        { key: 'Mod-s', run: save },
        { key: 'Enter', run: insertNewline },
        // Escape closes the search, and only after that the drawer.
        ...searchKeymap.map((binding) => ({ ...binding, stopPropagation: true })),
        ...historyKeymap,
        ...defaultKeymap,
      ]),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && emit('change', state.doc.toString())),
    ],
  })
  view.focus()
})
onBeforeUnmount(() => view?.destroy())
</script>

<template>
  <div ref="root" class="editor" />
</template>

<style scoped>
.editor :deep(.cm-editor) {
  height: max(16rem, 100vh - 14.5rem);
  overflow: hidden;
  border: 1px solid var(--k-color-border);
  border-radius: 6px;
  font-size: 0.8125rem;
  background: var(--bg1);
}

.editor :deep(.cm-editor.cm-focused) { border-color: var(--k-color-primary); outline: none; }
.editor :deep(.cm-scroller) { font-family: var(--font-family-code); line-height: 1.55; }
.editor :deep(.cm-content) { caret-color: var(--fg1); }

.editor :deep(:is(.cm-gutters, .cm-panels)) {
  border-color: var(--k-color-divider);
  color: var(--fg2);
  background: var(--k-card-bg);
}

.editor :deep(:is(.cm-button, .cm-textfield)) {
  border: 1px solid var(--k-color-border);
  border-radius: 4px;
  background: var(--bg1);
}

.editor :deep(.cm-panel :is(button, input, label)) { font-size: 0.75rem; color: var(--fg1); }
.editor :deep(.cm-searchMatch) { background: var(--k-color-warning-fade); }
.editor :deep(.cm-searchMatch-selected) { outline: 1px solid var(--k-color-warning); }
</style>
