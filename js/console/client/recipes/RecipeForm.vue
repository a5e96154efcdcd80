<script setup lang="ts">
import { ref } from 'vue'
import type { Problem, RecipeChoices, RecipeRow } from '../../api'
import AccountSelect from '../common/AccountSelect.vue'
import FormItem from '../common/FormItem.vue'
import KnownIdInput from '../common/KnownIdInput.vue'
import MachineSelect from '../common/MachineSelect.vue'
import AddMachine from '../machines/AddMachine.vue'
import { useOverview } from '../server/overview'
import { t } from '../text'

const props = defineProps<{ recipe: RecipeRow, problem?: Problem, isLocked: boolean }>()
const choices = defineModel<RecipeChoices>({ required: true })

const { kinds, asks } = props.recipe
const addable = kinds.map(useOverview().kindNamed)
const isAdding = ref(false)
</script>

<template>
  <el-form class="env-stack" :disabled="isLocked" @submit.prevent>
    <FormItem v-slot="{ id }" :label="t('recipes.machine')" is-required>
      <div class="env-row">
        <MachineSelect
          :id="id"
          v-model="choices.machine"
          class="env-grow"
          :kinds="kinds"
          :placeholder="t('recipes.no-machine')"
        />
        <el-button @click="isAdding = true">{{ t('add') }}</el-button>
      </div>
    </FormItem>
    <FormItem
      v-for="field in asks"
      :key="field"
      v-slot="control"
      :label="t(`recipes.asks.${field}.label`)"
      :hint="t(`recipes.asks.${field}.hint`)"
      :is-required="field === 'root'"
      :problem="problem?.field === field ? problem : undefined"
    >
      <el-input v-if="field === 'root'" v-model="choices.root" v-bind="control" />
      <KnownIdInput v-else-if="field === 'guildId'" v-model="choices.guildId" v-bind="control" kind="group" />
      <AccountSelect v-else-if="field === 'owner'" :id="control.id" v-model="choices.owner" clearable />
      <AccountSelect v-else :id="control.id" v-model="choices.members" multiple clearable />
    </FormItem>
  </el-form>
  <AddMachine v-if="isAdding" :kinds="addable" @saved="choices.machine = $event" @close="isAdding = false" />
</template>
