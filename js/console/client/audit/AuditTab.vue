<script setup lang="ts">
// The list follows the newest entries until the operator scrolls into it or turns a page. Then it holds still.
import { message } from '@koishijs/client'
import { refDebounced, useEventListener, useTimeoutFn } from '@vueuse/core'
import { computed, nextTick, ref, useTemplateRef, watch } from 'vue'
import EmptyState from '../common/EmptyState.vue'
import PageSection from '../common/PageSection.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { call } from '../server/call'
import { onChange, useLive } from '../server/live'
import { useOverview } from '../server/overview'
import { useTask } from '../server/task'
import { t } from '../text'
import AuditFilters from './AuditFilters.vue'
import AuditRow from './AuditRow.vue'
import { exportAudit } from './csv'
import { NO_FILTERS, queryOf, usePlace } from './place'

const PAGE_SIZE = 50
const TYPING_MS = 300
/** A filter may read the whole log. So after each fetch, news waits this many times as long as that took. */
const REST_FACTOR = 5

const { overview } = useOverview()
const place = usePlace()
const list = useTemplateRef('list')
const exporting = useTask()

const typed = computed(() => JSON.stringify(queryOf(place.value.filters)))
const filter = refDebounced(typed, TYPING_MS)
const isFiltered = computed(() => typed.value !== '{}')
const start = computed(() => place.value.starts.at(-1))

const restMs = ref(0)
const { data, problem, refresh } = useLive([], async () => {
  const [query, before, began] = [JSON.parse(filter.value), start.value, performance.now()]
  // One entry more than is shown tells whether there is an older page.
  const found = await call('audit', { ...query, before, limit: PAGE_SIZE + 1 })
  const newer = before === undefined ? [] : await call('audit', { ...query, after: before - 1, limit: 1 })
  restMs.value = (performance.now() - began) * REST_FACTOR
  return { before, entries: found.slice(0, PAGE_SIZE), hasOlder: found.length > PAGE_SIZE, hasNewer: newer.length > 0 }
})
const resting = useTimeoutFn(refresh, restMs, { immediate: false })
onChange(['audit'], () => resting.isPending.value || resting.start())
watch(filter, () => Object.assign(place.value, { starts: [], anchor: undefined }))
watch([filter, start], refresh)

const scroller = computed(() => list.value?.closest<HTMLElement>('.scroller'))
const rows = () => [...list.value?.children ?? []] as HTMLElement[]
const topOf = (row: Element) => row.getBoundingClientRect().top - (scroller.value?.getBoundingClientRect().top ?? 0)

useEventListener(scroller, 'scroll', () => {
  if (!list.value || !data.value || data.value.before !== start.value) return
  const row = topOf(list.value) < 0 ? rows().find((each) => topOf(each) + each.offsetHeight > 0) : undefined
  place.value.anchor = row && { id: String(row.dataset.id), top: topOf(row) }
  if (row && start.value === undefined) place.value.starts.push(data.value.entries[0].id + 1)
}, { passive: true })

const { anchor } = place.value
watch(scroller, (element) => {
  const row = rows().find(({ dataset }) => dataset.id === anchor?.id)
  if (element && row && anchor) element.scrollTop += topOf(row) - anchor.top
}, { once: true, flush: 'post' })

async function turnTo(starts: number[]) {
  scroller.value?.scrollTo({ top: 0 })
  Object.assign(place.value, { starts, anchor: undefined })
  await refresh()
  await nextTick()
  list.value?.focus({ preventScroll: true })
}

function save() {
  return exporting.run(async (options) => {
    const count = await exportAudit(JSON.parse(typed.value), overview.value, options)
    if (!options.signal?.aborted) message.success(t('audit.exported', { count }))
  })
}
</script>

<template>
  <PageSection :title="t('audit.title')" :hint="t('audit.hint')">
    <AuditFilters v-model="place.filters" />
    <div class="env-row">
      <el-button :disabled="!isFiltered" @click="place.filters = { ...NO_FILTERS }">{{ t('audit.clear') }}</el-button>
      <el-button :loading="exporting.isRunning" :disabled="!data?.entries.length" @click="save">
        {{ t('audit.export') }}
      </el-button>
      <el-button v-if="data?.hasNewer" type="primary" class="newest" @click="turnTo([])">
        {{ t('audit.newest') }}
      </el-button>
    </div>
    <ProblemNote v-if="exporting.problem" :problem="exporting.problem" :title="t('audit.not-exported')" />
    <ProblemNote v-if="problem" :problem="problem">
      <el-button size="small" @click="refresh">{{ t('retry') }}</el-button>
    </ProblemNote>
    <el-skeleton v-else-if="!data" :rows="4" animated />
    <EmptyState
      v-else-if="data.entries.length === 0"
      :title="t(isFiltered || data.hasNewer ? 'audit.no-match' : 'audit.empty')"
      :hint="t(isFiltered || data.hasNewer ? 'audit.no-match-hint' : 'audit.empty-hint')"
    />
    <ul v-else ref="list" class="env-list entries" tabindex="-1" :aria-label="t('audit.title')">
      <AuditRow v-for="entry in data.entries" :key="entry.id" :entry="entry" />
    </ul>
    <div class="env-row">
      <el-button v-if="data?.hasNewer" @click="turnTo(place.starts.slice(0, -1))">{{ t('audit.newer') }}</el-button>
      <el-button v-if="data?.hasOlder" @click="turnTo([...place.starts, data.entries[PAGE_SIZE - 1].id])">
        {{ t('audit.older') }}
      </el-button>
    </div>
  </PageSection>
</template>

<style scoped>
.env-row > .el-button.newest { margin-left: auto; }
.entries { outline: none; }
</style>
