<script setup lang="ts">
import OfferBox from '../common/OfferBox.vue'
import { t } from '../text'

const isTicked = defineModel<boolean | undefined>({ required: true })
</script>

<template>
  <OfferBox v-model="isTicked" :label="t('approver.guard')" :hint="t('approver.guard-hint')" />
</template>
