<script setup lang="ts">
import { ref } from 'vue'
import PageSection from '../common/PageSection.vue'
import { t } from '../text'
import RecipeDrawer from './RecipeDrawer.vue'
import { type Recipe, RECIPES } from './recipes'

const chosen = ref<Recipe>()
</script>

<template>
  <PageSection :title="t('recipes.title')" :hint="t('recipes.hint')">
    <div class="env-grid recipes">
      <button v-for="(_, name) in RECIPES" :key="name" type="button" class="env-panel env-stack" @click="chosen = name">
        <strong>{{ t(`recipes.${name}.name`) }}</strong>
        <span class="env-muted">{{ t(`recipes.${name}.about`) }}</span>
      </button>
    </div>
    <RecipeDrawer v-if="chosen" :recipe="chosen" @close="chosen = undefined" />
  </PageSection>
</template>

<style scoped>
.recipes { grid-template-columns: repeat(auto-fit, minmax(min(14rem, 100%), 1fr)); }
.env-panel { gap: 0.3rem; }
</style>
