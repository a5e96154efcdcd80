<script setup lang="ts">
// Open for as long as it is mounted. It asks before it lets unsaved input go.
import { onBeforeUnmount, onMounted, ref } from 'vue'
import { useRouter } from 'vue-router'
import { t } from '../text'
import { closeOnBack } from './back'
import { confirm, isAsking } from './dialogs'

const props = defineProps<{ title: string, isDirty?: boolean, isWide?: boolean }>()
const emit = defineEmits<{ close: [] }>()

const isOpen = ref(false)
const opener = document.activeElement
onMounted(() => isOpen.value = true)
onBeforeUnmount(() => opener instanceof HTMLElement && opener.focus())

async function requestClose() {
  if (!props.isDirty || await confirm('discard')) emit('close')
}

closeOnBack(() => isAsking() || requestClose())
// A link in the drawer may lead to another tab.
const removeGuard = useRouter().beforeEach((to, from) => (
  to.query.tab === from.query.tab || !props.isDirty || confirm('discard')
))
onBeforeUnmount(removeGuard)
</script>

<template>
  <el-drawer
    :model-value="isOpen"
    class="env-drawer"
    :size="`min(${isWide ? 64 : 36}rem, 100%)`"
    append-to-body
    :title="title"
    :show-close="false"
    :before-close="requestClose"
  >
    <template #header>
      <slot name="icon" />
      <h2 class="env-heading env-grow env-clip">{{ title }}</h2>
      <el-button text @click="requestClose">{{ t('close') }}</el-button>
    </template>
    <div class="env-stack loose"><slot /></div>
    <template v-if="$slots.footer" #footer>
      <div class="env-row"><slot name="footer" /></div>
    </template>
  </el-drawer>
</template>

<style>
.env-drawer.el-drawer { background: var(--k-card-bg); color: var(--fg1); font-size: 0.875rem; }

.env-drawer .el-drawer__header {
  gap: 0.75rem;
  margin: 0;
  padding: 0.75rem 0.75rem 0.75rem 1.25rem;
  border-bottom: 1px solid var(--k-color-divider);
  color: inherit;
}

.env-drawer .el-drawer__header > .kind-icon { flex: none; }
.env-drawer .el-drawer__footer { padding: 0.75rem 1.25rem; border-top: 1px solid var(--k-color-divider); }
.env-drawer .el-drawer__footer > .env-row { justify-content: flex-end; }
</style>
