<script setup lang="ts">
import { ref } from 'vue'
import type { Approval, Choice } from '../../../..'
import { announce } from '../common/dialogs'
import { call } from '../server/call'
import { formatTime, t } from '../text'

/** As much as the model is given. */
const MAX_REASON_CHARS = 500

const props = defineProps<{ approval: Approval }>()

const reason = ref('')

async function answer(answer: Choice, click: MouseEvent) {
  // The second click of a double click may land on the question that has moved up into this one's place.
  if (click.detail > 1) return
  const sent = call('answer', { code: props.approval.code, answer, reason: reason.value })
  await announce(sent, t(`approvals.answered.${answer}`))
}
</script>

<template>
  <footer class="env-row">
    <template v-if="approval.hosts">
      <el-button type="primary" @click="answer('conversation', $event)">{{ t('approvals.conversation') }}</el-button>
      <el-button @click="answer('always', $event)">{{ t('approvals.always') }}</el-button>
    </template>
    <el-button v-else type="primary" @click="answer('once', $event)">{{ t('approvals.once') }}</el-button>
    <el-button v-if="approval.offersTurn" @click="answer('turn', $event)">{{ t('approvals.turn') }}</el-button>
    <el-button v-if="approval.grantable" @click="answer('hour', $event)">{{ t('approvals.hour') }}</el-button>
    <el-button @click="answer('deny', $event)">{{ t('approvals.deny') }}</el-button>
    <el-input
      v-model="reason"
      class="reason"
      :maxlength="MAX_REASON_CHARS"
      :placeholder="t('approvals.denial-reason')"
      :aria-label="t('approvals.denial-reason')"
    />
    <span class="env-muted">{{ t('approvals.expires', { time: formatTime(approval.expiresAt) }) }}</span>
  </footer>
</template>

<style scoped>
.reason { flex: 1 1 14rem; }
</style>
