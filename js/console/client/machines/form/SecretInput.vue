<script setup lang="ts">
// Starts empty, since the server never sends a secret, and says what leaving it empty will do.
import { t } from '../../text'

export type SecretState = 'none' | 'stored' | 'lost' | 'cleared'

defineOptions({ inheritAttrs: false })
defineProps<{ state: SecretState, isMultiline: boolean }>()
const emit = defineEmits<{ toggleClear: [] }>()
const model = defineModel<string>({ required: true })

function toggleClear() {
  model.value = ''
  emit('toggleClear')
}
</script>

<template>
  <div class="env-row">
    <el-input
      v-model="model"
      v-bind="$attrs"
      class="env-grow"
      :type="isMultiline ? 'textarea' : 'password'"
      :placeholder="t(`secrets.${state}`)"
      :disabled="state === 'cleared'"
      autocomplete="new-password"
      spellcheck="false"
    />
    <el-button v-if="state !== 'none'" @click="toggleClear">
      {{ t(state === 'cleared' ? 'secrets.keep' : 'secrets.clear') }}
    </el-button>
  </div>
</template>
