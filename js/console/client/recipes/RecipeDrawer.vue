<script setup lang="ts">
import { message } from '@koishijs/client'
import { computed, ref, shallowRef, watch } from 'vue'
import type { Plan, RecipeChoices, RecipeRow } from '../../api'
import OfferBox from '../common/OfferBox.vue'
import SideDrawer from '../common/SideDrawer.vue'
import StepList from '../common/StepList.vue'
import GuardStrangers from '../notices/GuardStrangers.vue'
import { call } from '../server/call'
import { useOverview } from '../server/overview'
import { useTask } from '../server/task'
import { t } from '../text'
import PlanView from './PlanView.vue'
import RecipeForm from './RecipeForm.vue'

const props = defineProps<{ recipe: RecipeRow }>()
const emit = defineEmits<{ close: [] }>()

const { machines, overview, refreshOverview } = useOverview()
const { name, kinds, asks, offersReadOnly } = props.recipe
const [suggested] = kinds.flatMap((kind) => machines.value.filter((machine) => machine.kind === kind))
const namesFirstApprover = asks.includes('owner') && overview.value.notices.some(({ kind }) => kind === 'no-approver')

const choices = ref<RecipeChoices>({
  recipe: name,
  machine: suggested?.name ?? '',
  guardsStrangers: namesFirstApprover,
  allowsReadOnly: offersReadOnly,
})
const plan = shallowRef<Plan>()
const task = useTask()

const fieldProblem = computed(() => asks.some((field) => field === task.problem?.field) ? task.problem : undefined)
/** The plan itself offers `closesDirect`, so it stays in view while the next one is made. */
watch(() => JSON.stringify({ ...choices.value, closesDirect: undefined }), () => plan.value = undefined)
watch(() => choices.value.closesDirect, async () => await preview() || (plan.value = undefined))

function preview() {
  return task.run(async () => plan.value = await call('planRecipe', choices.value))
}

async function apply({ changes, revision }: Plan, click: MouseEvent) {
  // This button takes the place of the one that previews, so a double click would skip the reading.
  if (click.detail > 1) return
  const input = { choices: choices.value, shown: changes, revision }
  if (await task.run((options) => call('applyRecipe', input, options).then(refreshOverview))) {
    message.success(t('recipes.applied'))
    emit('close')
  } else if (['console.plan-changed', 'revision.stale'].includes(task.problem?.reason ?? '')) {
    plan.value = undefined
  }
}
</script>

<template>
  <SideDrawer :title="t(`recipes.${name}.name`)" @close="emit('close')">
    <p class="env-muted">{{ t(`recipes.${name}.about`) }}</p>
    <p v-if="asks.includes('guildId')" class="env-muted">{{ t('recipes.group-shares') }}</p>
    <RecipeForm v-model="choices" :recipe="recipe" :problem="fieldProblem" :is-locked="task.isRunning" />
    <OfferBox
      v-if="offersReadOnly"
      v-model="choices.allowsReadOnly"
      :label="t('recipes.read-only')"
      :hint="t('recipes.read-only-hint')"
      :inert="task.isRunning"
    />
    <GuardStrangers v-if="namesFirstApprover" v-model="choices.guardsStrangers" :inert="task.isRunning" />
    <PlanView v-if="plan" v-model:closes-direct="choices.closesDirect" :plan="plan" :is-locked="task.isRunning" />
    <div v-if="!fieldProblem" class="env-stack"><StepList :task="task" /></div>
    <template #footer>
      <el-button v-if="plan && task.isRunning" @click="task.cancel">{{ t('cancel') }}</el-button>
      <el-button v-if="plan" type="primary" :loading="task.isRunning" @click="apply(plan, $event)">
        {{ t('recipes.apply') }}
      </el-button>
      <el-button v-else type="primary" :disabled="!choices.machine" :loading="task.isRunning" @click="preview">
        {{ t('recipes.preview') }}
      </el-button>
    </template>
  </SideDrawer>
</template>
