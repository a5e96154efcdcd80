<script setup lang="ts">
// Gives a machine's permission to a user or to a whole chat.
import { message } from '@koishijs/client'
import { computed, ref, watch } from 'vue'
import type { AccountId } from '../../api'
import AccountSelect from '../common/AccountSelect.vue'
import ChoiceBar from '../common/ChoiceBar.vue'
import FormItem from '../common/FormItem.vue'
import KnownIdInput from '../common/KnownIdInput.vue'
import NoteBox from '../common/NoteBox.vue'
import ProblemNote from '../common/ProblemNote.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { call } from '../server/call'
import { useOverview } from '../server/overview'
import { useTask } from '../server/task'
import { t } from '../text'

const KINDS = ['user', 'chat'] as const

const props = defineProps<{ machine: string }>()
const emit = defineEmits<{ close: [] }>()

const { allowedAnywhere } = useOverview()
const kind = ref<typeof KINDS[number]>('user')
const account = ref<AccountId>()
const chat = ref('')
const task = useTask()

const to = computed(() => kind.value === 'user' ? account.value : chat.value.trim())
const chatProblem = computed(() => task.problem?.field === 'chat' ? task.problem : undefined)
watch(to, () => task.problem = undefined)

async function give() {
  const input = to.value && { machine: props.machine, to: to.value }
  if (!input || !await task.run(() => call('giveMachine', input))) return
  message.success(t('people.given', { machine: props.machine }))
  emit('close')
}
</script>

<template>
  <SideDrawer :title="t('people.give', { name: machine })" @close="emit('close')">
    <div class="env-stack">
      <ChoiceBar v-model="kind" :label="t('people.give-to')" :values="KINDS" messages="people.kinds" />
      <FormItem
        v-if="kind === 'user'"
        v-slot="{ id }"
        :label="t('explain.user')"
        :hint="t('people.user-hint')"
        is-required
      >
        <AccountSelect :id="id" v-model="account" />
      </FormItem>
      <FormItem v-else v-slot="control" :label="t('people.chat')" :problem="chatProblem" is-required>
        <KnownIdInput v-model="chat" v-bind="control" kind="channel" :placeholder="t('accounts.search')" />
      </FormItem>
      <NoteBox v-if="kind === 'chat'" tone="warning">{{ t('people.chat-risk') }}</NoteBox>
      <NoteBox v-if="!allowedAnywhere.has(machine)" tone="info">{{ t('people.needs-scene', { machine }) }}</NoteBox>
      <ProblemNote v-if="task.problem && !chatProblem" :problem="task.problem" />
    </div>
    <template #footer>
      <el-button type="primary" :disabled="!to" :loading="task.isRunning" @click="give">{{ t('add') }}</el-button>
    </template>
  </SideDrawer>
</template>
