<script setup lang="ts">
// A field for an id, which offers those that the bot has met, by id or by name. Any other can still be typed.
import { computed } from 'vue'
import type { KnownId, PeopleMethods } from '../../people-api'
import { call } from '../server/call'
import { spellName } from '../server/names'
import { visible } from '../text'

const props = defineProps<{ kind: PeopleMethods['knownIds'][0]['kind'] }>()
const model = defineModel<string | undefined>({ required: true })

const text = computed({ get: () => model.value ?? '', set: (typed) => model.value = String(typed) })

async function suggest(search: string) {
  // Without suggestions the field still works, and its form reports a server that fails.
  const known = await call('knownIds', { kind: props.kind, search }).catch(() => [])
  // One that has been typed in full needs no list over the rest of the form.
  return known.some(({ key, id }) => search.trim() === key || search.trim() === id) ? [] : known
}
</script>

<template>
  <el-autocomplete v-model="text" value-key="key" clearable hide-loading fit-input-width :fetch-suggestions="suggest">
    <template #default="{ item }">
      <div class="option">
        <bdi class="env-clip">{{ spellName(item as KnownId) }}</bdi>
        <bdi class="env-muted env-clip">{{ visible(item.key) }}</bdi>
      </div>
    </template>
  </el-autocomplete>
</template>

<style scoped>
.option { display: flex; flex-direction: column; padding: 0.3rem 0; line-height: 1.4; }
</style>
