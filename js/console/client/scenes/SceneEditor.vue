<script setup lang="ts">
// The drawer that adds a scene or, given `scene`, edits it.
import { message } from '@koishijs/client'
import { computed, reactive, ref, watch } from 'vue'
import type { Mode, Scene } from '../../../..'
import ChoiceBar from '../common/ChoiceBar.vue'
import ConflictNote from '../common/ConflictNote.vue'
import { announce, confirm } from '../common/dialogs'
import FormItem from '../common/FormItem.vue'
import MachineSelect from '../common/MachineSelect.vue'
import NoteBox from '../common/NoteBox.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { labelSetting, spellSetting } from '../common/settings'
import SideDrawer from '../common/SideDrawer.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { useOverview } from '../server/overview'
import { useRevision } from '../server/revision'
import { useTask } from '../server/task'
import { t } from '../text'
import { describeMatch, describeWarning, MODE_FIELDS } from './audience'
import AudienceFields from './AudienceFields.vue'
import SceneWarnings from './SceneWarnings.vue'

type Choice = Mode | 'inherit'

const props = defineProps<{ scene?: Scene }>()
const emit = defineEmits<{ close: [] }>()

const isGlobal = props.scene?.id === 'global'

/** Even the global scene may leave read-only commands to the setting for other commands. */
function choicesFor(field: string): Choice[] {
  return isGlobal && field !== 'execReadOnly' ? ['allow', 'ask', 'deny'] : ['inherit', 'allow', 'ask', 'deny']
}

/** What a scene that leaves the setting out shows. */
function unsetChoice(field: string): Choice {
  return isGlobal && field === 'writeOutsideIsolated' ? 'ask' : choicesFor(field)[0]
}

function toDraft(scene?: Scene) {
  const modes = Object.fromEntries(MODE_FIELDS.map((field) => [field, scene?.[field] ?? unsetChoice(field)]))
  return {
    id: scene?.id ?? '',
    match: (scene ? scene.match : { guildId: '' }) as Record<string, unknown> | undefined,
    defaultMachine: scene?.defaultMachine,
    allowedMachines: scene?.allowedMachines,
    ...modes as Record<typeof MODE_FIELDS[number], Choice>,
  }
}

const { refreshOverview, scenes } = useOverview()
const live = () => scenes.value.find(({ id }) => id === props.scene?.id)
const draft = reactive(toDraft(live()))
const revision = useRevision(live, draft, toDraft)
const task = useTask()

/** A list that is switched off comes back as it was. */
let lastWhitelist: string[] = []
const hasWhitelist = computed({
  get: () => draft.allowedMachines !== undefined,
  set(isOn) {
    lastWhitelist = draft.allowedMachines ?? lastWhitelist
    draft.allowedMachines = isOn ? lastWhitelist : undefined
  },
})

/** A default that nobody chose stays unset, so that a recipe does not take it for the operator's choice. */
function isUnset(field: typeof MODE_FIELDS[number]) {
  const isDefault = field === 'writeOutsideIsolated' && !live()?.[field] && draft[field] === unsetChoice(field)
  return isDefault || draft[field] === 'inherit'
}

const request = computed(() => ({
  create: revision.options.create,
  scene: {
    ...draft,
    ...Object.fromEntries(MODE_FIELDS.filter(isUnset).map((field) => [field, undefined])),
    defaultMachine: draft.defaultMachine || undefined,
    revision: revision.options.revision,
  },
}))

// An unfinished form has no warnings yet. Saving it names the field at fault.
const { data: warnings, problem: unchecked, refresh } = useLive(['scenes'], () => call('checkScene', request.value))
watch(request, refresh)

const problemAt = (field: string) => task.problem?.field?.split('.')[0] === field ? task.problem : undefined
const wasRefused = computed(() => revision.isStale && Boolean(problemAt('revision')))
const isProblemShown = computed(() => (
  wasRefused.value || ['id', 'match', 'defaultMachine', 'allowedMachines'].some(problemAt)
))

function spell(field: string, value: unknown) {
  if (field === 'match') return describeMatch(value as Scene['match'])
  return value ? spellSetting(field, value) : t('modes.inherit')
}

/** The conditions' fields hold their own text, so they are made anew. */
const catchUps = ref(0)

function catchUp() {
  revision.catchUp()
  catchUps.value++
  task.problem = undefined
}

/** A save that will be refused needs no question first. */
async function isWanted() {
  const found = (await call('checkScene', request.value)).filter(({ kind }) => kind !== 'unseen')
  if (found.length === 0 || revision.isStale || found.some(({ kind }) => kind === 'bad-id')) return true
  return confirm('save-scene', { warnings: found.map((warning) => describeWarning(scenes.value, warning)).join('\n') })
}

function save() {
  return task.run(async () => {
    if (!await isWanted()) return
    await call('saveScene', request.value)
    await refreshOverview()
    message.success(t('scenes.saved'))
    emit('close')
  })
}

async function remove() {
  const { id } = draft
  if (!await confirm('remove-scene', { id })) return
  if (await announce(call('removeScene', { id, ...revision.options }), t('scenes.removed'))) emit('close')
}
</script>

<template>
  <SideDrawer
    :title="scene ? describeMatch(scene.match) : t('scenes.add')"
    :is-dirty="revision.isDirty"
    @close="emit('close')"
  >
    <NoteBox v-if="revision.isGone && !task.isRunning" tone="warning">{{ t('scenes.gone') }}</NoteBox>
    <ConflictNote
      v-if="revision.isStale && !task.isRunning"
      v-bind="{ revision, wasRefused, labelOf: labelSetting, spell }"
      @catch-up="catchUp"
    />
    <div v-if="!isGlobal" class="env-stack">
      <FormItem v-if="!scene" v-slot="control" :label="t('scenes.id')" is-required :problem="problemAt('id')">
        <el-input v-model="draft.id" v-bind="control" placeholder="family" />
      </FormItem>
      <AudienceFields
        :key="catchUps"
        :initial="scene && draft.match"
        :problem="problemAt('match')"
        @edit="draft.match = $event"
      />
    </div>
    <div class="env-stack">
      <FormItem v-slot="{ id }" :label="labelSetting('defaultMachine')" :problem="problemAt('defaultMachine')">
        <MachineSelect
          :id="id"
          v-model="draft.defaultMachine"
          :clearable="!isGlobal"
          :placeholder="t(isGlobal ? 'none' : 'modes.inherit')"
        />
      </FormItem>
      <FormItem
        v-slot="{ id }"
        :label="labelSetting('allowedMachines')"
        :hint="t('scenes.whitelist-hint')"
        :problem="problemAt('allowedMachines')"
      >
        <el-checkbox v-if="!isGlobal" v-model="hasWhitelist">{{ t('scenes.own-whitelist') }}</el-checkbox>
        <MachineSelect
          v-if="hasWhitelist"
          :id="id"
          v-model="draft.allowedMachines"
          multiple
          :placeholder="t('none')"
        />
      </FormItem>
    </div>
    <div class="env-stack">
      <div v-for="field in MODE_FIELDS" :key="field" class="env-row mode">
        {{ labelSetting(field) }}
        <ChoiceBar
          v-model="draft[field]"
          :label="labelSetting(field)"
          :values="choicesFor(field)"
          messages="modes"
        />
      </div>
      <p class="env-muted">{{ t('scenes.modes-hint') }}</p>
      <p class="env-muted">{{ t('scenes.read-only-hint') }}</p>
    </div>
    <SceneWarnings v-if="warnings?.length && !unchecked" :warnings="warnings" />
    <ProblemNote v-if="task.problem && !isProblemShown" :problem="task.problem" />
    <template #footer>
      <el-button v-if="!revision.options.create && !isGlobal" class="remove" @click="remove">
        {{ t('delete') }}
      </el-button>
      <el-button type="primary" :loading="task.isRunning" @click="save">{{ t('save') }}</el-button>
    </template>
  </SideDrawer>
</template>

<style scoped>
.mode { justify-content: space-between; font-weight: 500; }
.remove { margin-right: auto; color: var(--k-color-danger); }
</style>
