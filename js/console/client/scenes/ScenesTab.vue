<script setup lang="ts">
import { shallowRef } from 'vue'
import type { Scene } from '../../../..'
import PageSection from '../common/PageSection.vue'
import RecipeList from '../recipes/RecipeList.vue'
import { useOverview } from '../server/overview'
import { t } from '../text'
import ExplainPanel from './ExplainPanel.vue'
import SceneCard from './SceneCard.vue'
import SceneEditor from './SceneEditor.vue'

const { scenes } = useOverview()
const editing = shallowRef<{ scene?: Scene }>()
</script>

<template>
  <div class="env-stack loose">
    <PageSection :title="t('scenes.title')" :hint="t('scenes.hint')">
      <template #action>
        <el-button type="primary" @click="editing = {}">{{ t('scenes.add') }}</el-button>
      </template>
      <div class="env-grid">
        <SceneCard v-for="scene in scenes" :key="scene.id" :scene="scene" @click="editing = { scene }" />
      </div>
    </PageSection>
    <RecipeList />
    <ExplainPanel />
  </div>
  <SceneEditor v-if="editing" :scene="editing.scene" @close="editing = undefined" />
</template>
