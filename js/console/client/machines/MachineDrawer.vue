<script setup lang="ts">
import { computed } from 'vue'
import type { MachineRow } from '../../api'
import NoteBox from '../common/NoteBox.vue'
import WarningNotes from '../common/WarningNotes.vue'
import { useOverview } from '../server/overview'
import TerminalList from '../terminal/TerminalList.vue'
import { t } from '../text'
import MachineEditor from './form/MachineEditor.vue'
import LastError from './LastError.vue'
import MachineActions from './MachineActions.vue'
import MachineActivity from './MachineActivity.vue'
import MachineRefusals from './MachineRefusals.vue'

const props = defineProps<{ name: string }>()
const emit = defineEmits<{ close: [] }>()

const { machines, kindNamed } = useOverview()
const live = computed(() => machines.value.find(({ name }) => name === props.name))
/** Unsaved input outlives the machine, should someone else delete it. */
const machine = computed<MachineRow | undefined>((last) => live.value ?? last)
const warnings = computed(() => {
  const { confineProblem, undoProblem } = live.value?.lastSeen ?? {}
  return [...live.value?.warnings ?? [], confineProblem, undoProblem].filter((warning) => warning !== undefined)
})
</script>

<template>
  <MachineEditor
    v-if="machine"
    :key="machine.kind"
    v-slot="{ revision, takeOwnEdit }"
    :kind="kindNamed(machine.kind)"
    :machine="machine"
    :is-gone="!live"
    @saved="emit('close')"
    @close="emit('close')"
  >
    <template v-if="live">
      <div class="env-stack">
        <MachineActions :machine="live" :revision="revision" @removed="emit('close')" />
        <LastError v-if="live.lastError" :error="live.lastError" />
        <WarningNotes :warnings="warnings" />
      </div>
      <TerminalList :name="name" />
      <MachineActivity :name="name" />
      <MachineRefusals v-if="kindNamed(live.kind).isolated" :name="name" @saved="takeOwnEdit('allowHosts')" />
    </template>
    <NoteBox v-else tone="warning">{{ t('machines.gone') }}</NoteBox>
  </MachineEditor>
</template>
