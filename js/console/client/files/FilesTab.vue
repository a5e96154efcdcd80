<script setup lang="ts">
import { shallowRef } from 'vue'
import { confirm } from '../common/dialogs'
import NoteBox from '../common/NoteBox.vue'
import { t } from '../text'
import { type Access, createAccess } from './access'
import { drafts } from './drafts'
import FileDrawer from './FileDrawer.vue'
import FolderView from './FolderView.vue'
import { showPath } from './paths'
import SitePicker from './SitePicker.vue'
import TransferList from './TransferList.vue'

/** It is kept here, so that unsaved edits outlive their machine or sandbox. */
const opened = shallowRef<{ access: Access, path: string, isNew?: boolean }>()
const saveCount = shallowRef(0)

async function discard(key: string) {
  if (await confirm('discard')) delete drafts.value[key]
}
</script>

<template>
  <NoteBox v-for="({ site, path }, key) in opened ? {} : drafts" :key="key" tone="warning">
    {{ t('files.draft', { path: showPath(path), machine: site.name }) }}
    <template #action>
      <div class="env-row">
        <el-button size="small" @click="opened = { access: createAccess(site), path }">
          {{ t('files.resume') }}
        </el-button>
        <el-button size="small" @click="discard(key)">{{ t('confirm.discard.yes') }}</el-button>
      </div>
    </template>
  </NoteBox>
  <SitePicker v-slot="{ site, machine }">
    <FolderView
      :site="site"
      :has-undo="machine.config.undo !== false"
      :save-count="saveCount"
      @open="opened = $event"
    />
  </SitePicker>
  <TransferList v-if="!opened" />
  <FileDrawer v-if="opened" v-bind="opened" @saved="saveCount++" @close="opened = undefined" />
</template>
