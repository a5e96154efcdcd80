<script setup lang="ts">
import type { TestResult } from '../../../../..'
import NoteBox from '../../common/NoteBox.vue'
import WarningNotes from '../../common/WarningNotes.vue'
import { t } from '../../text'

defineProps<{ result: TestResult }>()
</script>

<template>
  <NoteBox tone="success">
    <strong>{{ t('test.success') }}</strong>
    <dl class="env-facts">
      <dt>{{ t('test.system') }}</dt>
      <dd>{{ result.os }} {{ result.arch }} · {{ result.shell }}</dd>
      <dt>{{ t('fields.root.label') }}</dt>
      <dd>{{ result.root }}</dd>
      <template v-if="result.hostKey">
        <dt>{{ t('fields.hostKey.label') }}</dt>
        <dd>
          <div class="env-code">{{ result.hostKey }}</div>
          <p class="env-muted">{{ t('test.host-key-hint') }}</p>
        </dd>
      </template>
    </dl>
  </NoteBox>
  <WarningNotes :warnings="result.undoProblem ? [...result.warnings, result.undoProblem] : result.warnings" />
</template>
