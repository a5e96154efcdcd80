<script setup lang="ts">
// Chooses among those who have written to the bot, so that a slip of the finger cannot empower a stranger.
import { ref, watch } from 'vue'
import { call } from '../server/call'
import { useLive } from '../server/live'
import { t } from '../text'

const search = ref('')
const { data: accounts, refresh } = useLive([], () => call('accounts', { search: search.value }))
watch(search, refresh)
</script>

<template>
  <el-select
    filterable
    remote
    remote-show-suffix
    value-key="key"
    :reserve-keyword="false"
    :remote-method="(text: string) => search = text"
    :placeholder="t('accounts.search')"
    @visible-change="refresh"
  >
    <el-option
      v-for="{ platform, userId, name, authority } in accounts"
      :key="`${platform}:${userId}`"
      :value="{ key: `${platform}:${userId}`, platform, userId }"
      :label="`${userId} (${platform})`"
    >
      {{ userId }} <span class="env-muted">{{ name }} {{ platform }} · {{ t('authority', { authority }) }}</span>
    </el-option>
    <el-option v-if="!accounts?.length" value="" disabled :label="t('accounts.empty')" />
  </el-select>
</template>
