<script setup lang="ts">
// The drawer that adds a machine or, given `machine`, edits it. Its input is copied once and then its own.
import { message } from '@koishijs/client'
import { computed, nextTick, reactive, ref, shallowRef, useTemplateRef, watch, watchEffect } from 'vue'
import type { TestResult } from '../../../../..'
import type { KindRow, MachineRow, Problem } from '../../../api'
import ConflictNote from '../../common/ConflictNote.vue'
import { confirm } from '../../common/dialogs'
import KindIcon from '../../common/KindIcon.vue'
import NoteBox from '../../common/NoteBox.vue'
import SideDrawer from '../../common/SideDrawer.vue'
import StepList from '../../common/StepList.vue'
import { offerRebuild } from '../../rebuild/actions'
import { call } from '../../server/call'
import { useOverview } from '../../server/overview'
import { useRevision } from '../../server/revision'
import { useTask } from '../../server/task'
import { formatList, t } from '../../text'
import AcceptHostKey from './AcceptHostKey.vue'
import { type Entry, toConfig, toDraft } from './draft'
import MachineForm from './MachineForm.vue'
import TestSuccess from './TestSuccess.vue'
import { spellEntry, wordingOf } from './wording'

const props = defineProps<{ kind: KindRow, machine?: MachineRow, isGone?: boolean }>()
const emit = defineEmits<{ close: [], saved: [name: string] }>()

/** The fields that say where a server is. */
const ADDRESS = ['host', 'port', 'via']
const isOwnHostKey = (problem?: Problem) => problem?.code === 'HOST_KEY' && !problem.hop

const { machines, refreshOverview } = useOverview()
const draft = reactive(toDraft(props.kind, props.machine?.config))
const revision = useRevision(
  () => props.isGone ? undefined : props.machine,
  draft,
  (machine) => toDraft(props.kind, machine?.config),
)
const clearSecrets = ref<string[]>([])
const task = useTask()
const result = shallowRef<TestResult>()
const outcome = useTemplateRef('outcome')

/** A blank host key clears the pin, unless that was made after the form was filled. */
const hasShownPin = ref(false)
watchEffect(() => hasShownPin.value ||= Boolean(draft.hostKey))
const saved = computed(() => toDraft(props.kind, props.machine?.config))
/** The address has been edited, and the old server's key has not. */
const hasOldPin = computed(() => {
  const { hostKey } = saved.value
  return Boolean(hostKey) && draft.hostKey === hostKey && ADDRESS.some((name) => draft[name] !== saved.value[name])
})
const metOtherServer = computed(() => hasOldPin.value && isOwnHostKey(task.problem))

const request = computed(() => ({
  config: toConfig(props.kind, draft),
  clearSecrets: [...clearSecrets.value, ...hasShownPin.value && !draft.hostKey ? ['hostKey'] : []],
  ...revision.options,
}))
const spelled = computed(() => JSON.stringify(request.value))
const wasRefused = computed(() => revision.isStale && task.problem?.field === 'revision')
const faultyField = computed(() => {
  const name = task.problem?.field?.split('.')[0]
  return name && name in draft ? name : undefined
})

/** A value that was refused is explained at its field alone. */
const hasOutcome = computed(() => {
  const isAtField = faultyField.value && task.problem?.code === 'INVALID'
  return !wasRefused.value && !isAtField && (task.steps.length > 0 || task.problem || result.value)
})

/** A key that a test filled in belongs to the address that was tested. */
let learnedHostKey: string | undefined
watch(() => ADDRESS.map((name) => draft[name]), () => {
  if (learnedHostKey && draft.hostKey === learnedHostKey) draft.hostKey = ''
})

watch(spelled, () => result.value = undefined, { flush: 'sync' })
watch(() => [task.steps.length, task.isRunning], () => {
  if (!faultyField.value) outcome.value?.scrollIntoView({ block: 'nearest' })
}, { flush: 'post' })

function learnHostKey({ hostKey }: { hostKey?: string }) {
  if (hostKey && !draft.hostKey) draft.hostKey = learnedHostKey = hostKey
}

async function test() {
  await task.run(async (options) => {
    result.value = undefined
    const found = await call('test', request.value, options)
    learnHostKey(found)
    result.value = found
  })
  if (task.problem) learnHostKey(task.problem)
}

async function save() {
  result.value = undefined
  await task.run(async (options) => {
    // Saved with the old key, another server would look like an impostor. One that is down can be saved all the same.
    if (hasOldPin.value) {
      await call('test', request.value, options).catch((problem: Problem) => {
        if (isOwnHostKey(problem) || problem.code === 'CANCELLED') throw problem
      })
    }
    const before = props.machine
    const { name } = await call('save', request.value, options).catch(async (problem: Problem) => {
      const clearSecretsOf = problem.machines
      if (!clearSecretsOf || !await confirm('erase-behind', { names: formatList(clearSecretsOf) })) throw problem
      return call('save', { ...request.value, clearSecretsOf }, options)
    })
    await refreshOverview()
    message.success(t('machines.saved', { name }))
    emit('saved', name)
    offerRebuild(before, machines.value.find((machine) => machine.name === name))
  })
}

const labelOf = (name: string) => wordingOf(props.kind.name, name, 'label') ?? name

function edit(name: string, entry: Entry) {
  const isMended = name === faultyField.value || (task.problem?.code === 'HOST_KEY' && ADDRESS.includes(name))
  if (isMended) Object.assign(task, { problem: undefined, steps: [] })
  draft[name] = entry
}

function catchUp() {
  revision.catchUp()
  task.problem = undefined
}

/** What a button in this drawer has just saved is no conflict, unless the form has its own value there. */
async function takeOwnEdit(name: string) {
  await refreshOverview()
  await nextTick()
  const [first, ...others] = revision.differences
  if (first?.field === name && !first.isContested && others.length === 0) catchUp()
}

function acceptHostKey(hostKey: string) {
  draft.hostKey = hostKey
  return test()
}
</script>

<template>
  <SideDrawer
    :title="machine?.name ?? t('machines.add-kind', { kind: t(`kinds.${kind.name}.name`) })"
    :is-dirty="revision.isDirty || clearSecrets.length > 0"
    @close="emit('close')"
  >
    <template #icon><KindIcon :kind="kind" /></template>
    <slot :revision="revision.options.revision" :take-own-edit="takeOwnEdit" />
    <ConflictNote
      v-if="revision.isStale && !task.isRunning"
      v-bind="{ revision, wasRefused, labelOf, spell: spellEntry }"
      @catch-up="catchUp"
    />
    <MachineForm
      v-model:clear-secrets="clearSecrets"
      :kind="kind"
      :machine="machine"
      :draft="draft"
      :fault="faultyField ? { name: faultyField, problem: task.problem } : undefined"
      :disabled="task.isRunning"
      @edit="edit"
    />
    <div v-if="hasOutcome" ref="outcome" class="env-stack outcome">
      <AcceptHostKey
        v-if="metOtherServer"
        is-new-address
        :problem="task.problem"
        :pinned="String(draft.hostKey)"
        @accept="acceptHostKey"
      />
      <StepList v-else :task="task">
        <AcceptHostKey :problem="task.problem" :pinned="String(draft.hostKey)" @accept="acceptHostKey" />
      </StepList>
      <NoteBox v-if="task.problem?.hostKey && task.problem.hostKey === draft.hostKey" tone="info">
        {{ t('via.logged-in') }}
        <div class="env-code">{{ task.problem.hostKey }}</div>
      </NoteBox>
      <TestSuccess v-if="result" :result="result" />
    </div>
    <template #footer>
      <el-button v-if="task.isRunning" @click="task.cancel">{{ t('cancel') }}</el-button>
      <el-button :loading="task.isRunning" @click="test">{{ t('test.start') }}</el-button>
      <el-button type="primary" :disabled="task.isRunning" @click="save">{{ t('save') }}</el-button>
    </template>
  </SideDrawer>
</template>

<style scoped>
.outcome { scroll-margin: 1.25rem; }
</style>
