<script setup lang="ts">
// What an operator runs elsewhere before a machine of this kind can be added.
import { ref } from 'vue'
import { t } from '../../text'

defineProps<{ kind: string, script: string }>()

const box = ref<HTMLTextAreaElement>()
const isCopied = ref(false)

/** `navigator.clipboard` is missing where the console is reached over plain HTTP. */
function copy() {
  box.value?.select()
  isCopied.value = document.execCommand('copy')
}
</script>

<template>
  <details>
    <summary>{{ t(`kinds.${kind}.setup.title`) }}</summary>
    <div class="env-stack body">
      <span>{{ t(`kinds.${kind}.setup.text`) }}</span>
      <textarea
        ref="box"
        class="env-code"
        :value="script"
        :aria-label="t('setup.script')"
        rows="8"
        readonly
      />
      <div><el-button @click="copy">{{ t(isCopied ? 'setup.copied' : 'setup.copy') }}</el-button></div>
    </div>
  </details>
</template>

<style scoped>
summary { width: fit-content; cursor: pointer; font-weight: 500; color: var(--k-text-active); }
.body { margin-top: 0.5rem; }

textarea {
  padding: 0.5rem;
  border: 1px solid var(--k-color-divider);
  border-radius: 4px;
  background: none;
  color: inherit;
  white-space: pre;
  resize: vertical;
}
</style>
