<script setup lang="ts">
import { shallowRef } from 'vue'
import type { KindRow } from '../../api'
import KindIcon from '../common/KindIcon.vue'
import SideDrawer from '../common/SideDrawer.vue'
import { t } from '../text'
import MachineEditor from './form/MachineEditor.vue'

const props = defineProps<{ kinds: KindRow[] }>()
const emit = defineEmits<{ close: [], saved: [name: string] }>()

const chosen = shallowRef(props.kinds.length === 1 ? props.kinds[0] : undefined)

function finish(name: string) {
  emit('saved', name)
  emit('close')
}
</script>

<template>
  <MachineEditor v-if="chosen" :kind="chosen" @saved="finish" @close="emit('close')" />
  <SideDrawer v-else :title="t('machines.choose-kind')" @close="emit('close')">
    <div class="env-stack">
      <button v-for="kind in kinds" :key="kind.name" type="button" class="env-panel kind" @click="chosen = kind">
        <KindIcon :kind="kind" />
        <span class="env-stack words">
          <strong>{{ t(`kinds.${kind.name}.name`) }}</strong>
          <span class="env-muted">{{ t(`kinds.${kind.name}.about`) }}</span>
        </span>
      </button>
    </div>
  </SideDrawer>
</template>

<style scoped>
.kind { display: flex; align-items: center; gap: 1rem; }
.words { gap: 0.15rem; }
</style>
