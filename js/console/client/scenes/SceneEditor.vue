<script setup lang="ts">
// The drawer that adds a scene or, given `scene`, edits it.
import { message } from '@koishijs/client'
import { computed, reactive, ref } from 'vue'
import type { Mode, Scene } from '../../../..'
import ChoiceBar from '../common/ChoiceBar.vue'
import { announce, confirm } from '../common/dialogs'
import FormItem from '../common/FormItem.vue'
import MachineSelect from '../common/MachineSelect.vue'
import ProblemNote from '../common/ProblemNote.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { call } from '../server/call'
import { useTask } from '../server/task'
import { t } from '../text'
import { describeMatch, MODE_FIELDS } from './audience'
import AudienceFields from './AudienceFields.vue'

const props = defineProps<{ scene?: Scene }>()
const emit = defineEmits<{ close: [] }>()

const isGlobal = props.scene?.id === 'global'
const modeChoices: (Mode | 'inherit')[] = isGlobal ? ['allow', 'ask', 'deny'] : ['inherit', 'allow', 'ask', 'deny']

const draft = reactive({
  id: props.scene?.id ?? '',
  defaultMachine: props.scene?.defaultMachine,
  hasWhitelist: isGlobal || Boolean(props.scene?.allowedMachines),
  allowedMachines: props.scene?.allowedMachines ?? [],
  modes: Object.fromEntries(MODE_FIELDS.map((field) => [field, props.scene?.[field] ?? modeChoices[0]])),
})
const match = ref<Record<string, unknown> | undefined>(props.scene ? props.scene.match : { guildId: '' })
const task = useTask()

const edited = computed(() => ({
  id: draft.id,
  match: match.value,
  defaultMachine: draft.defaultMachine || undefined,
  allowedMachines: draft.hasWhitelist ? draft.allowedMachines : undefined,
  ...Object.fromEntries(Object.entries(draft.modes).filter(([, mode]) => mode !== 'inherit')),
}))
const spelledAtFirst = JSON.stringify(edited.value)

const problemAt = (field: string) => task.problem?.field?.split('.')[0] === field ? task.problem : undefined
const isProblemAtField = computed(() => ['id', 'match', 'defaultMachine', 'allowedMachines'].some(problemAt))

async function save() {
  if (!await task.run(() => call('saveScene', { scene: edited.value, create: !props.scene }))) return
  message.success(t('scenes.saved'))
  emit('close')
}

async function remove() {
  const { id } = draft
  if (await confirm('remove-scene', { id }) && await announce(call('removeScene', { id }), t('scenes.removed'))) {
    emit('close')
  }
}
</script>

<template>
  <SideDrawer
    :title="scene ? describeMatch(scene.match) : t('scenes.add')"
    :is-dirty="JSON.stringify(edited) !== spelledAtFirst"
    @close="emit('close')"
  >
    <div v-if="!isGlobal" class="env-stack">
      <FormItem v-if="!scene" v-slot="control" :label="t('scenes.id')" is-required :problem="problemAt('id')">
        <el-input v-model="draft.id" v-bind="control" placeholder="family" />
      </FormItem>
      <AudienceFields :initial="scene?.match" :problem="problemAt('match')" @edit="match = $event" />
    </div>
    <div class="env-stack">
      <FormItem v-slot="{ id }" :label="t('settings.defaultMachine')" :problem="problemAt('defaultMachine')">
        <MachineSelect
          :id="id"
          v-model="draft.defaultMachine"
          :clearable="!isGlobal"
          :placeholder="t(isGlobal ? 'none' : 'modes.inherit')"
        />
      </FormItem>
      <FormItem
        v-slot="{ id }"
        :label="t('settings.allowedMachines')"
        :hint="t('scenes.whitelist-hint')"
        :problem="problemAt('allowedMachines')"
      >
        <el-checkbox v-if="!isGlobal" v-model="draft.hasWhitelist">{{ t('scenes.own-whitelist') }}</el-checkbox>
        <MachineSelect
          v-if="draft.hasWhitelist"
          :id="id"
          v-model="draft.allowedMachines"
          multiple
          :placeholder="t('none')"
        />
      </FormItem>
    </div>
    <div class="env-stack">
      <div v-for="field in MODE_FIELDS" :key="field" class="env-row mode">
        {{ t(`settings.${field}`) }}
        <ChoiceBar
          v-model="draft.modes[field]"
          :label="t(`settings.${field}`)"
          :values="modeChoices"
          messages="modes"
        />
      </div>
      <p class="env-muted">{{ t('scenes.modes-hint') }}</p>
    </div>
    <ProblemNote v-if="task.problem && !isProblemAtField" :problem="task.problem" />
    <template #footer>
      <el-button v-if="scene && !isGlobal" class="remove" @click="remove">{{ t('delete') }}</el-button>
      <el-button type="primary" :loading="task.isRunning" @click="save">{{ t('save') }}</el-button>
    </template>
  </SideDrawer>
</template>

<style scoped>
.mode { justify-content: space-between; font-weight: 500; }
.remove { margin-right: auto; color: var(--k-color-danger); }
</style>
