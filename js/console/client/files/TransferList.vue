<script setup lang="ts">
import { useTemplateRef, watch } from 'vue'
import ProblemNote from '../common/ProblemNote.vue'
import { formatSize, t } from '../text'
import { showPath } from './paths'
import { isUnderWay, type Transfer, transfers } from './transfers'

const list = useTemplateRef('list')
watch(() => transfers.at(-1)?.id, () => list.value?.scrollTo(0, list.value.scrollHeight), { flush: 'post' })

function statusOf({ direction, state, problem, done, total }: Transfer) {
  if (state === 'running') return `${formatSize(done)} / ${formatSize(total)}`
  if (state === 'failed') return t(problem?.code === 'CANCELLED' ? 'files.cancelled' : 'files.failed')
  return t(state === 'done' ? `files.${direction}ed` : 'files.waiting')
}

const clear = () => transfers.splice(0, transfers.length, ...transfers.filter(isUnderWay))
</script>

<template>
  <section v-if="transfers.length" class="env-panel transfers" :aria-label="t('files.transfers')">
    <header class="env-row">
      <h2 class="env-heading env-grow">{{ t('files.transfers') }}</h2>
      <el-button v-if="!transfers.every(isUnderWay)" size="small" @click="clear">{{ t('files.clear') }}</el-button>
    </header>
    <ul ref="list" class="env-list">
      <li v-for="transfer in transfers" :key="transfer.id" class="env-stack">
        <div class="env-row">
          <span class="env-muted">{{ t(`files.${transfer.direction}`) }}</span>
          <span class="env-grow env-clip">{{ showPath(transfer.name) }}</span>
          <span class="env-muted">{{ statusOf(transfer) }}</span>
          <el-button v-if="isUnderWay(transfer)" size="small" @click="transfer.cancel">{{ t('cancel') }}</el-button>
        </div>
        <el-progress
          v-if="transfer.state === 'running'"
          :percentage="Math.min(100, Math.floor(100 * transfer.done / (transfer.total || 1)))"
          :aria-label="showPath(transfer.name)"
        />
        <ProblemNote
          v-else-if="transfer.problem && transfer.problem.code !== 'CANCELLED'"
          :problem="transfer.problem"
        />
      </li>
    </ul>
  </section>
</template>

<style scoped>
.transfers { position: sticky; bottom: 0.5rem; padding-block: 0.75rem 0.25rem; box-shadow: var(--k-card-shadow); }
ul { max-height: min(12rem, 25vh); overflow-y: auto; }
li { gap: 0.35rem; }
</style>
