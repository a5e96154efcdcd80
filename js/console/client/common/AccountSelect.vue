<script setup lang="ts">
// Chooses among those who have written to the bot, so that a slip of the finger cannot empower a stranger.
import { computed, ref, watch } from 'vue'
import type { AccountId } from '../../api'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { nameAndId, nameOf } from '../server/names'
import { t } from '../text'

const model = defineModel<AccountId | AccountId[] | undefined>({ required: true })

/** The options' values are text. With objects, el-select keeps options that have gone, and the keyboard picks them. */
const keyOf = ({ platform, userId }: AccountId) => JSON.stringify({ platform, userId })
const chosen = computed({
  get: () => Array.isArray(model.value) ? model.value.map(keyOf) : model.value && keyOf(model.value),
  set(keys) {
    model.value = Array.isArray(keys) ? keys.map((key) => JSON.parse(key)) : keys ? JSON.parse(keys) : undefined
  },
})

const search = ref('')
const { data: accounts, refresh } = useLive([], () => call('accounts', { search: search.value }))
watch(search, refresh)
</script>

<template>
  <el-select
    v-model="chosen"
    filterable
    remote
    remote-show-suffix
    :reserve-keyword="false"
    :remote-method="(text: string) => search = text"
    :placeholder="t('accounts.search')"
    :no-data-text="t('accounts.empty')"
    @visible-change="refresh"
  >
    <el-option
      v-for="{ platform, userId, name, authority } in accounts"
      :key="`${platform}:${userId}`"
      :value="keyOf({ platform, userId })"
      :label="nameOf('user', `${platform}:${userId}`)"
    >
      <bdi>{{ nameAndId('user', `${platform}:${userId}`).name || name }}</bdi>
      <span class="env-muted">{{ platform }}:{{ userId }} · {{ t('authority', { authority }) }}</span>
    </el-option>
    <el-option v-if="!accounts?.length" value="" disabled :label="t('accounts.empty')" />
  </el-select>
</template>

<style scoped>
/* However long a name is, the id stays in view. */
bdi:not(:empty) { float: left; max-width: 9rem; margin-right: 0.5rem; overflow: hidden; text-overflow: ellipsis; }
</style>
