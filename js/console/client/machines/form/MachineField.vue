<script setup lang="ts">
import { computed } from 'vue'
import type { Field } from '../../../../service/kinds/types'
import type { Problem } from '../../../api'
import FormItem from '../../common/FormItem.vue'
import MachineSelect from '../../common/MachineSelect.vue'
import { t } from '../../text'
import { type Entry, MINUTE_MS, type Mount, type Variable } from './draft'
import MountsInput from './MountsInput.vue'
import SecretInput, { type SecretState } from './SecretInput.vue'
import VariablesInput from './VariablesInput.vue'
import { wordingOf } from './wording'

const props = defineProps<{
  kind: string
  machineName?: string
  field: Field
  entry: Entry
  secretState: SecretState
  problem?: Problem
}>()
const emit = defineEmits<{ edit: [entry: Entry], toggleClear: [] }>()

const wording = (part: 'label' | 'hint') => wordingOf(props.kind, props.field.name, part)

/** The server counts in milliseconds. */
const explanation = computed(() => {
  const { side, value } = props.problem?.bound ?? {}
  if (props.field.type !== 'minutes' || value === undefined) return undefined
  const minutes = Math.floor(value / MINUTE_MS)
  return t(`bounds.minutes.${side === 'min' && value % MINUTE_MS ? 'above' : side}`, { value: minutes })
})

function modelOf<T extends Entry>() {
  return computed({ get: () => props.entry as T, set: (entry) => emit('edit', entry) })
}

const text = modelOf<string>()
const isOn = modelOf<boolean>()
const variables = modelOf<Variable[]>()
const mounts = modelOf<Mount[]>()
</script>

<template>
  <FormItem
    v-slot="control"
    :label="wording('label') ?? field.name"
    :hint="wording('hint')"
    :is-required="field.isRequired"
    :problem="problem"
    :explanation="explanation"
  >
    <el-switch v-if="field.type === 'switch' || field.type === 'confine'" :id="control.id" v-model="isOn" />
    <VariablesInput v-else-if="field.type === 'env'" v-model="variables" />
    <MountsInput v-else-if="field.type === 'mounts'" v-model="mounts" />
    <MachineSelect
      v-else-if="field.type === 'machine'"
      :id="control.id"
      :model-value="text"
      :kinds="[kind]"
      :except="machineName"
      :placeholder="t('via.none')"
      clearable
      @update:model-value="text = $event ?? ''"
    />
    <SecretInput
      v-else-if="field.type === 'secret' || field.type === 'secretText'"
      v-model="text"
      v-bind="control"
      :is-multiline="field.type === 'secretText'"
      :state="secretState"
      @toggle-clear="emit('toggleClear')"
    />
    <el-input
      v-else
      v-model="text"
      v-bind="control"
      :type="field.type === 'lines' ? 'textarea' : 'text'"
      :inputmode="field.type === 'number' || field.type === 'minutes' ? 'decimal' : undefined"
      :placeholder="field.placeholder"
      autocapitalize="off"
      spellcheck="false"
    />
  </FormItem>
</template>
