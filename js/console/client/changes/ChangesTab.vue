<script setup lang="ts">
import SitePicker from '../files/SitePicker.vue'
import SetList from './SetList.vue'
</script>

<template>
  <SitePicker v-slot="{ site, machine }" is-by-sandbox>
    <SetList :site="site" :has-undo="machine.config.undo !== false" />
  </SitePicker>
</template>
