<script setup lang="ts">
// One folder at a time. The address holds its path, so Back and a reload work.
import { computed, nextTick, ref, useTemplateRef, watch } from 'vue'
import { useRoute, useRouter } from 'vue-router'
import type { Folder, Site } from '../../files/api'
import { announce, confirm } from '../common/dialogs'
import EmptyState from '../common/EmptyState.vue'
import PageBar from '../common/PageBar.vue'
import ProblemNote from '../common/ProblemNote.vue'
import { call } from '../server/call'
import { useTask } from '../server/task'
import { t } from '../text'
import { type Access, createAccess, DECLINED } from './access'
import EntryRow from './EntryRow.vue'
import { useLatest } from '../server/latest'
import LoadProblem from './LoadProblem.vue'
import NameDrawer from './NameDrawer.vue'
import { childOf, showPath, stepsTo } from './paths'
import { download, upload } from './transfers'

type Entry = Folder['entries'][number]

const PAGE_SIZE = 100

const props = defineProps<{ site: Site, hasUndo: boolean, saveCount: number }>()
const emit = defineEmits<{ open: [file: { access: Access, path: string, isNew?: boolean }] }>()

const route = useRoute()
const router = useRouter()
const access = createAccess(props.site)
const crumbs = useTemplateRef('crumbs')
const chooser = useTemplateRef('chooser')
const finding = useTask()
const typed = ref('')
/** The entry that is being renamed, or '' for a new file. */
const naming = ref<string>()

const wanted = computed(() => String(route.query.path ?? '.'))
const page = computed(() => Math.max(1, Math.floor(Number(route.query.page)) || 1))
const folder = useLatest((signal) => {
  const place = { path: wanted.value, offset: (page.value - 1) * PAGE_SIZE, limit: PAGE_SIZE }
  return access.look((request) => call('listFolder', { ...request, ...place }, { signal }))
})
const here = computed(() => folder.data?.path ?? wanted.value)
watch([wanted, page, () => props.saveCount], folder.load, { immediate: true })

function go(path?: string, page?: number) {
  finding.problem = undefined
  const { name: machine, conversationId: conversation } = props.site
  return router.push({ query: { tab: 'files', machine, conversation, path, page } })
}

/** What had the focus is about to go. */
async function enter(path?: string) {
  await go(path)
  crumbs.value?.focus()
}

function find(path: string, isTyped?: boolean) {
  return finding.run(async (options) => {
    const from = here.value
    const found = await access.read((request) => call('findPath', { ...request, path, from, isTyped }, options))
    typed.value = ''
    if (found.type === 'directory') await enter(found.path)
    else emit('open', { access, path: found.path })
  })
}

function open({ name, type }: Entry) {
  const path = childOf(here.value, name)
  if (type === 'directory') void enter(path)
  else if (type === 'symlink') void find(path)
  else emit('open', { access, path })
}

async function remove({ name, type }: Entry) {
  const path = childOf(here.value, name)
  const undo = t(props.hasUndo ? 'files.can-undo' : 'files.cannot-undo')
  if (!await confirm(type === 'directory' ? 'remove-folder' : 'remove-file', { path: showPath(path), undo })) return
  const work = access.change(name, (request) => call('removeFile', { ...request, path }))
  if (await work.catch((problem) => problem) === DECLINED) return
  const isRemoved = await announce(work, t('files.removed', { name: showPath(name) }))
  await folder.load()
  if (isRemoved) crumbs.value?.focus({ preventScroll: true })
}

const ACTIONS = {
  download: ({ name, size }: Entry) => download(access, childOf(here.value, name), size),
  rename: ({ name }: Entry) => naming.value = name,
  remove,
}

async function giveName(name: string) {
  const [old, to] = [naming.value, childOf(here.value, name)]
  const from = childOf(here.value, old ?? '')
  if (old) await access.change(name, (request) => call('moveFile', { ...request, path: from, to }), true)
  else await access.change(name, (request) => call('saveFile', { ...request, path: to, text: '' }))
  naming.value = undefined
  await Promise.all([folder.load(), nextTick()])
  if (old) crumbs.value?.focus({ preventScroll: true })
  else emit('open', { access, path: to, isNew: true })
}

async function uploadAll(files?: FileList | null) {
  const path = folder.data?.path
  const uploads = path ? Array.from(files ?? [], (file) => upload(access, path, file)) : []
  if (chooser.value) chooser.value.value = ''
  await Promise.all(uploads)
  if (chooser.value && path === here.value) await folder.load()
}
</script>

<template>
  <div class="env-stack" @dragover.prevent @drop.prevent="uploadAll($event.dataTransfer?.files)">
    <div class="env-row">
      <form class="env-row typed" @submit.prevent="typed.trim() && find(typed, true)">
        <el-input v-model="typed" class="env-grow" :placeholder="t('files.go-to')" :aria-label="t('files.go-to')" />
        <el-button native-type="submit">{{ t('files.go') }}</el-button>
      </form>
      <el-button @click="folder.load">{{ t('files.refresh') }}</el-button>
      <el-button :disabled="!folder.data" @click="naming = ''">{{ t('files.new') }}</el-button>
      <el-button type="primary" :disabled="!folder.data" @click="chooser?.click()">{{ t('files.upload') }}</el-button>
      <input ref="chooser" type="file" multiple hidden @change="uploadAll(chooser?.files)">
    </div>
    <ProblemNote v-if="finding.problem && finding.problem.code !== 'CANCELLED'" :problem="finding.problem" />
    <nav ref="crumbs" class="env-row crumbs" tabindex="-1" :aria-label="t('files.path')">
      <div class="env-grow env-code">
        <template v-for="({ name, path }, index) in here === '.' ? [] : stepsTo(here)" :key="path">
          <span v-if="index > 1 || (index === 1 && !stepsTo(here)[0].name.endsWith('/'))">/</span>
          <button type="button" class="env-link" :aria-current="path === here" @click="enter(path)">
            {{ showPath(name) }}
          </button>
        </template>
      </div>
      <span v-if="folder.data" class="env-muted">{{ t('files.count', { count: folder.data.total }) }}</span>
      <el-button v-if="wanted !== '.' && here !== folder.data?.root" size="small" @click="enter()">
        {{ t('files.workspace') }}
      </el-button>
    </nav>
    <LoadProblem v-if="folder.problem" :problem="folder.problem" :access="access" @retry="folder.load" />
    <el-skeleton v-else-if="!folder.data" :rows="4" animated :aria-label="t('loading')" />
    <EmptyState v-else-if="!folder.data.total" :title="t('files.empty')" :hint="t('files.empty-hint')" />
    <template v-else>
      <ul class="env-panel env-list entries" :aria-label="t('tabs.files')" :aria-busy="folder.isLoading">
        <EntryRow
          v-for="entry in folder.data.entries"
          :key="entry.name"
          :entry="entry"
          @open="open(entry)"
          @act="ACTIONS[$event](entry)"
        />
      </ul>
      <PageBar
        :model-value="page"
        :total="folder.data.total"
        :size="PAGE_SIZE"
        @update:model-value="go(here, $event).then(() => crumbs?.focus())"
      />
    </template>
    <NameDrawer v-if="naming !== undefined" :old="naming" :give="giveName" @close="naming = undefined" />
  </div>
</template>

<style scoped>
.typed { flex: 1 1 18rem; }
.typed + .el-button { margin-left: auto; }
.crumbs { min-height: 1.75rem; outline: none; }
.crumbs > .env-code { flex-basis: 14rem; }
.crumbs .env-link { padding: 0.15rem 0.2rem; }
.crumbs [aria-current=true] { font-weight: 600; }
.entries { padding: 0 0.75rem; }
.entries[aria-busy=true] { opacity: 0.6; }
</style>
