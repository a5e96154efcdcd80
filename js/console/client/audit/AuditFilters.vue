<script setup lang="ts">
import { computed } from 'vue'
import FormItem from '../common/FormItem.vue'
import KnownIdInput from '../common/KnownIdInput.vue'
import MachineSelect from '../common/MachineSelect.vue'
import { keysUnder, t } from '../text'
import type { Filters } from './place'
import { listActions } from './wording'

const MAX_TEXT_LENGTH = 200

const filters = defineModel<Filters>({ required: true })

const actions = computed(listActions)
</script>

<template>
  <div class="filters" role="search">
    <FormItem v-slot="control" :label="t('audit.filters.text')">
      <el-input
        v-model="filters.text"
        v-bind="control"
        clearable
        :maxlength="MAX_TEXT_LENGTH"
        :placeholder="t('audit.filters.text-hint')"
      />
    </FormItem>
    <FormItem
      v-for="kind in (['user', 'chat'] as const)"
      :key="kind"
      v-slot="control"
      :label="t(`audit.columns.${kind}`)"
    >
      <KnownIdInput v-model="filters[kind]" v-bind="control" :kind="kind" :placeholder="t('audit.filters.any')" />
    </FormItem>
    <FormItem v-slot="{ id }" :label="t('audit.columns.machine')">
      <MachineSelect :id="id" v-model="filters.machine" clearable :placeholder="t('audit.filters.any')" />
    </FormItem>
    <FormItem v-slot="{ id }" :label="t('audit.columns.action')">
      <el-select
        :id="id"
        v-model="filters.action"
        filterable
        clearable
        default-first-option
        :placeholder="t('audit.filters.any')"
        :no-match-text="t('audit.filters.no-action')"
      >
        <el-option-group v-for="(options, group) in actions" :key="group" :label="t(`audit.filters.groups.${group}`)">
          <el-option v-for="option in options" :key="option.value" v-bind="option" />
        </el-option-group>
      </el-select>
    </FormItem>
    <FormItem v-slot="{ id }" :label="t('audit.columns.verdict')">
      <el-select :id="id" v-model="filters.verdict" clearable :placeholder="t('audit.filters.any')">
        <el-option
          v-for="key in keysUnder('audit.verdicts')"
          :key="key"
          :value="key"
          :label="t(`audit.verdicts.${key}`)"
        />
      </el-select>
    </FormItem>
    <FormItem v-for="end in (['from', 'to'] as const)" :key="end" v-slot="control" :label="t(`audit.filters.${end}`)">
      <el-input v-model="filters[end]" v-bind="control" type="date" max="9999-12-31" />
    </FormItem>
  </div>
</template>

<style scoped>
.filters { display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); gap: 0.5rem 0.75rem; }
html.dark .filters { color-scheme: dark; }

@media (max-width: 860px) {
  .filters { grid-template-columns: repeat(2, minmax(0, 1fr)); }
}
</style>
