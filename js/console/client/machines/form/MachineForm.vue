<script setup lang="ts">
import { computed, ref, watch } from 'vue'
import type { Field } from '../../../../service/kinds/types'
import type { KindRow, MachineRow, Problem } from '../../../api'
import NoteBox from '../../common/NoteBox.vue'
import { t } from '../../text'
import type { Draft, Entry } from './draft'
import MachineField from './MachineField.vue'
import PasteBox from './PasteBox.vue'
import type { SecretState } from './SecretInput.vue'
import SetupScript from './SetupScript.vue'

const props = defineProps<{
  kind: KindRow
  machine?: MachineRow
  draft: Draft
  fault?: { name: string, problem?: Problem }
}>()
const emit = defineEmits<{ edit: [name: string, entry: Entry] }>()
const clearSecrets = defineModel<string[]>('clearSecrets', { required: true })

/** A machine is known by its name, so that cannot be edited. */
const basic = props.kind.basic.filter(({ name }) => !props.machine || name !== 'name')
const isUnfolded = ref(false)

const needsUnfolding = computed(() => props.kind.advanced.some(({ name }) => (
  name === props.fault?.name || props.machine?.lostSecrets.includes(name)
)))
watch(needsUnfolding, (needs) => isUnfolded.value ||= needs, { immediate: true })

function secretState(name: string): SecretState {
  if (clearSecrets.value.includes(name)) return 'cleared'
  if (props.machine?.lostSecrets.includes(name)) return 'lost'
  return props.machine?.storedSecrets.includes(name) ? 'stored' : 'none'
}

function toggleClear(name: string) {
  const others = clearSecrets.value.filter((other) => other !== name)
  clearSecrets.value = secretState(name) === 'cleared' ? others : [...others, name]
}

function bind(field: Field) {
  const { name } = field
  return {
    field,
    kind: props.kind.name,
    machineName: props.machine?.name,
    entry: props.draft[name],
    secretState: secretState(name),
    problem: props.fault?.name === name ? props.fault.problem : undefined,
    onEdit: (entry: Entry) => emit('edit', name, entry),
    onToggleClear: () => toggleClear(name),
  }
}
</script>

<template>
  <el-form class="env-stack fields" @submit.prevent>
    <NoteBox :tone="kind.riskTone">{{ t(`kinds.${kind.name}.risk`) }}</NoteBox>
    <SetupScript v-if="kind.setupScript" :kind="kind.name" :script="kind.setupScript" />
    <PasteBox
      v-if="kind.pasteExample"
      :kind="kind.name"
      :example="kind.pasteExample"
      :draft="draft"
      :has-name="Boolean(machine)"
      @edit="(name, entry) => emit('edit', name, entry)"
    />
    <MachineField v-for="field in basic" :key="field.name" v-bind="bind(field)" />
    <details :open="isUnfolded" @toggle="isUnfolded = ($event.target as HTMLDetailsElement).open">
      <summary>{{ t('machines.advanced') }}</summary>
      <div class="env-stack fields">
        <MachineField v-for="field in kind.advanced" :key="field.name" v-bind="bind(field)" />
      </div>
    </details>
  </el-form>
</template>

<style scoped>
.fields { gap: 1rem; }
summary { width: fit-content; cursor: pointer; font-weight: 500; color: var(--k-text-active); }
summary + .fields { margin-top: 1rem; }
</style>
