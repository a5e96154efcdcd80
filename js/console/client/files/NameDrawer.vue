<script setup lang="ts">
// Asks for the name of a new file, or the new name of an entry.
import { computed, onMounted, ref, useTemplateRef } from 'vue'
import FormItem from '../common/FormItem.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { useTask } from '../server/task'
import { t } from '../text'
import { showPath } from './paths'

const props = defineProps<{ old: string, give: (name: string) => Promise<unknown> }>()
defineEmits<{ close: [] }>()

const name = ref(props.old)
const form = useTemplateRef('form')
const task = useTask()
const isReady = computed(() => name.value.trim() !== '' && name.value !== props.old)
const submit = () => isReady.value && task.run(() => props.give(name.value.trim()))
// The drawer takes the focus when it opens.
onMounted(() => setTimeout(() => form.value?.querySelector('input')?.select(), 50))
</script>

<template>
  <SideDrawer :title="old ? `${t('files.rename')} ${showPath(old)}` : t('files.new')" @close="$emit('close')">
    <form ref="form" @submit.prevent="submit">
      <FormItem
        v-slot="control"
        :label="t('files.name')"
        :hint="t('files.name-hint')"
        :problem="task.problem?.code === 'CANCELLED' ? undefined : task.problem"
      >
        <el-input v-model="name" v-bind="control" />
      </FormItem>
    </form>
    <template #footer>
      <el-button type="primary" :disabled="!isReady" :loading="task.isRunning" @click="submit">
        {{ t(old ? 'files.rename' : 'files.create') }}
      </el-button>
    </template>
  </SideDrawer>
</template>
