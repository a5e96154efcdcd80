<script setup lang="ts">
import { computed, ref, watch } from 'vue'
import type { AccountId } from '../../api'
import AccountSelect from '../common/AccountSelect.vue'
import FormItem from '../common/FormItem.vue'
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
  return account.value && { ...account.value, guildId, channelId: channel.value.trim() || guildId, direct: !guildId }
})
const { data, problem, refresh } = useLive(['machines', 'scenes'], async () => (
  speaker.value && call('explain', speaker.value)
))
watch(speaker, refresh)
</script>

<template>
  <PageSection :title="t('explain.title')" :hint="t('explain.hint')">
    <div class="env-panel env-stack">
      <div class="env-grid">
        <FormItem v-slot="{ id }" :label="t('explain.user')"><AccountSelect :id="id" v-model="account" /></FormItem>
        <FormItem v-slot="control" :label="t('scenes.conditions.guildId')">
          <el-input v-model="group" v-bind="control" :placeholder="t('explain.direct')" />
        </FormItem>
        <FormItem v-slot="control" :label="t('scenes.conditions.channelId')">
          <el-input v-model="channel" v-bind="control" :placeholder="group" />
        </FormItem>
      </div>
      <ProblemNote v-if="problem" :problem="problem" />
      <ExplanationView v-else-if="data" :explanation="data" />
    </div>
  </PageSection>
</template>
