<script setup lang="ts">
import type { LastError } from '../../../..'
import KnownName from '../common/KnownName.vue'
import NoteBox from '../common/NoteBox.vue'
import ReasonText from '../common/ReasonText.vue'
import { formatTime, t } from '../text'

defineProps<{ error: LastError }>()
</script>

<template>
  <NoteBox :tone="error.recoveredAt ? 'info' : 'warning'">
    <strong>{{ t('health.last-error', { time: formatTime(error.time) }) }}</strong>
    <div v-if="error.conversationId">
      {{ t('health.in-sandbox') }} <KnownName :id="error.conversationId" kind="conversation" />
    </div>
    <ReasonText :cause="error" />
    <div v-if="error.recoveredAt">{{ t('health.worked-again', { time: formatTime(error.recoveredAt) }) }}</div>
  </NoteBox>
</template>
