<script setup lang="ts">
// Takes a machine, or without one the right to approve, and first says what else that costs.
import { message } from '@koishijs/client'
import { computed, ref, watch } from 'vue'
import type { Holder } from '../../people-api'
import FormItem from '../common/FormItem.vue'
import KnownName from '../common/KnownName.vue'
import NoteBox from '../common/NoteBox.vue'
import ProblemNote from '../common/ProblemNote.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { useTask } from '../server/task'
import { formatList, t } from '../text'

/** Koishi's own commands go no higher. */
const MAX_OFFERED = 5

const props = defineProps<{ holder: Holder, machine?: string, needed: number }>()
const emit = defineEmits<{ close: [] }>()

const levels = Array.from({ length: Math.min(props.needed, MAX_OFFERED + 1) }, (_, level) => level)
const authority = ref(Math.max(0, Math.min(1, props.needed - 1)))
const task = useTask()

const removal = computed(() => {
  const { holder: { kind, id, platform }, machine } = props
  return { holder: { kind, id, platform }, machine, authority: authority.value }
})
const { data: plan, problem, refresh } = useLive(['scenes'], () => call('planRemoval', removal.value))
watch(authority, refresh)

async function remove() {
  if (!await task.run(() => call('removeHolder', { ...removal.value, accepted: plan.value?.warnings ?? [] }))) {
    return refresh()
  }
  message.success(t('people.removed'))
  emit('close')
}
</script>

<template>
  <SideDrawer :title="machine ? t('people.take', { machine }) : t('people.remove-approver')" @close="emit('close')">
    <div class="env-stack">
      <div class="env-row"><KnownName v-for="id in holder.names" :id="id" :key="id" :kind="holder.kind" /></div>
      <template v-if="plan">
        <FormItem
          v-if="plan.lowers"
          v-slot="{ id }"
          :label="t('people.lower-to')"
          :hint="t('people.lower-hint', { authority: holder.authority ?? 0 })"
        >
          <el-select :id="id" v-model="authority">
            <el-option
              v-for="level in levels"
              :key="level"
              :value="level"
              :label="level ? level : t('people.level-0')"
            />
          </el-select>
        </FormItem>
        <p v-if="plan.loses.length > 0" class="loses">{{ t('people.loses', { machines: formatList(plan.loses) }) }}</p>
        <p class="env-muted">{{ t('people.at-once') }}</p>
        <NoteBox v-for="warning in plan.warnings" :key="warning" tone="warning">
          {{ t(`people.warnings.${warning}`) }}
        </NoteBox>
      </template>
      <ProblemNote v-if="task.problem" :problem="task.problem" />
      <ProblemNote v-else-if="problem" :problem="problem" />
    </div>
    <template #footer>
      <el-button type="danger" :disabled="!plan" :loading="task.isRunning" @click="remove">
        {{ t(plan?.warnings.length ? 'people.remove-anyway' : 'remove') }}
      </el-button>
    </template>
  </SideDrawer>
</template>

<style scoped>
.loses { margin: 0; line-height: 1.55; }
</style>
