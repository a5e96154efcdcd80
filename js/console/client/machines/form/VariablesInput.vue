<script setup lang="ts">
import { t } from '../../text'
import type { Variable } from './draft'

const variables = defineModel<Variable[]>({ required: true })
</script>

<template>
  <div v-for="(variable, index) in variables" :key="index" class="env-row">
    <el-input v-model="variable.name" class="env-grow" placeholder="TZ" :aria-label="t('variables.name')" />
    <el-input
      v-model="variable.value"
      class="env-grow"
      placeholder="Asia/Shanghai"
      :aria-label="t('variables.value')"
    />
    <el-button @click="variables = variables.filter((other) => other !== variable)">{{ t('remove') }}</el-button>
  </div>
  <div>
    <el-button size="small" @click="variables = [...variables, { name: '', value: '' }]">
      {{ t('variables.add') }}
    </el-button>
  </div>
</template>
