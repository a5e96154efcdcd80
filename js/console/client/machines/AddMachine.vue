<script setup lang="ts">
import { ref } from 'vue'
import KindIcon from '../common/KindIcon.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { t } from '../text'
import MachineEditor from './form/MachineEditor.vue'
import type { Kind } from './kinds'

const props = defineProps<{ kinds: Kind[] }>()
const emit = defineEmits<{ close: [], saved: [name: string] }>()

const chosen = ref(props.kinds.length === 1 ? props.kinds[0] : undefined)

function finish(name: string) {
  emit('saved', name)
  emit('close')
}
</script>

<template>
  <MachineEditor v-if="chosen" :kind="chosen" @saved="finish" @close="emit('close')" />
  <SideDrawer v-else :title="t('machines.choose-kind')" @close="emit('close')">
    <div class="env-stack">
      <button v-for="kind in kinds" :key="kind" type="button" class="env-panel kind" @click="chosen = kind">
        <KindIcon :kind="kind" />
        <span class="env-stack words">
          <strong>{{ t(`kinds.${kind}.name`) }}</strong>
          <span class="env-muted">{{ t(`kinds.${kind}.about`) }}</span>
        </span>
      </button>
    </div>
  </SideDrawer>
</template>

<style scoped>
.kind { display: flex; align-items: center; gap: 1rem; }
.words { gap: 0.15rem; }
</style>
