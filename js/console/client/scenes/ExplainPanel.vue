<script setup lang="ts">
import { computed, ref, watch } from 'vue'
import type { AccountId } from '../../api'
import AccountSelect from '../common/AccountSelect.vue'
import { announce } from '../common/dialogs'
import FormItem from '../common/FormItem.vue'
import KnownIdInput from '../common/KnownIdInput.vue'
import NoteBox from '../common/NoteBox.vue'
import PageSection from '../common/PageSection.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { t } from '../text'
import ExplanationView from './ExplanationView.vue'

const account = ref<AccountId>()
const group = ref('')
const channel = ref('')

const speaker = computed(() => {
  const guildId = group.value.trim() || undefined
  // On most platforms a group is its own only channel.
  const channelId = channel.value.trim() || guildId
  return account.value && { ...account.value, guildId, channelId, direct: !channelId }
})
const { data, problem, refresh } = useLive(['machines', 'scenes'], async () => (
  speaker.value && call('explain', speaker.value)
))
watch(speaker, refresh)

const isChoiceUsable = computed(() => data.value?.machines.some(({ machine, usable }) => (
  usable && machine === data.value?.choice
)))

async function clearChoice() {
  if (speaker.value && await announce(call('clearChoice', speaker.value), t('explain.cleared'))) await refresh()
}
</script>

<template>
  <PageSection :title="t('explain.title')" :hint="t('explain.hint')">
    <div class="env-panel env-stack">
      <div class="env-grid">
        <FormItem v-slot="{ id }" :label="t('explain.user')"><AccountSelect :id="id" v-model="account" /></FormItem>
        <FormItem v-slot="control" :label="t('scenes.conditions.guildId')">
          <KnownIdInput v-model="group" v-bind="control" kind="group" :placeholder="t('explain.direct')" />
        </FormItem>
        <FormItem v-slot="control" :label="t('scenes.conditions.channelId')">
          <KnownIdInput v-model="channel" v-bind="control" kind="channel" :placeholder="group" />
        </FormItem>
      </div>
      <ProblemNote v-if="problem" :problem="problem" />
      <template v-else-if="data">
        <NoteBox v-if="data.choice" :tone="isChoiceUsable ? 'info' : 'warning'">
          {{ t(isChoiceUsable ? 'explain.choice' : 'explain.refused-choice', { machine: data.choice }) }}
          <template #action><el-button size="small" @click="clearChoice">{{ t('explain.clear') }}</el-button></template>
        </NoteBox>
        <ExplanationView :explanation="data" />
      </template>
    </div>
  </PageSection>
</template>
