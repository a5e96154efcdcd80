<script setup lang="ts">
import { shallowRef } from 'vue'
import type { RecipeRow } from '../../api'
import PageSection from '../common/PageSection.vue'
import { useOverview } from '../server/overview'
import { t } from '../text'
import RecipeDrawer from './RecipeDrawer.vue'

const { overview } = useOverview()
const chosen = shallowRef<RecipeRow>()
</script>

<template>
  <PageSection :title="t('recipes.title')" :hint="t('recipes.hint')">
    <div class="env-grid recipes">
      <button
        v-for="recipe in overview.recipes"
        :key="recipe.name"
        type="button"
        class="env-panel env-stack"
        @click="chosen = recipe"
      >
        <strong>{{ t(`recipes.${recipe.name}.name`) }}</strong>
        <span class="env-muted">{{ t(`recipes.${recipe.name}.about`) }}</span>
      </button>
    </div>
    <RecipeDrawer v-if="chosen" :recipe="chosen" @close="chosen = undefined" />
  </PageSection>
</template>

<style scoped>
.recipes { grid-template-columns: repeat(auto-fit, minmax(min(14rem, 100%), 1fr)); }
.env-panel { gap: 0.3rem; }
</style>
