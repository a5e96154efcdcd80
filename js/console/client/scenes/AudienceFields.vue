<script setup lang="ts">
import { computed, reactive, ref, watch } from 'vue'
import type { Scene } from '../../../..'
import type { Problem } from '../../api'
import ChoiceBar from '../common/ChoiceBar.vue'
import FormItem from '../common/FormItem.vue'
import KnownIdInput from '../common/KnownIdInput.vue'
import { t } from '../text'
import { type Audience, audienceOf, AUDIENCES, type Condition, CONDITIONS } from './audience'

const CHAT_TYPES = { any: undefined, groups: false, directs: true }
const ID_KINDS = { guildId: 'group', channelId: 'channel', userId: 'user' } as const

const props = defineProps<{ initial?: Scene['match'], problem?: Problem }>()
const emit = defineEmits<{ edit: [match: Record<string, unknown>] }>()

const chatTypes = Object.keys(CHAT_TYPES) as (keyof typeof CHAT_TYPES)[]
const audience = ref<Audience>(props.initial ? audienceOf(props.initial) : 'group')
const chatType = ref(chatTypes.find((type) => CHAT_TYPES[type] === props.initial?.direct) ?? 'any')
const texts = reactive(Object.fromEntries(CONDITIONS.map((name) => [name, String(props.initial?.[name] ?? '')])))

const preset = computed<{ needs: Condition[], direct?: boolean }>(() => AUDIENCES[audience.value])
const shown = computed<Condition[]>(() => (
  audience.value === 'custom' ? CONDITIONS : [...preset.value.needs, 'platform']
))
const faulty = computed(() => shown.value.find((name) => props.problem?.field === `match.${name}`))

/** A required condition is sent even when blank: left out, it would widen the scene. */
function valueOf(name: Condition) {
  const text = texts[name].trim()
  if (!text) return preset.value.needs.includes(name) ? '' : undefined
  return name === 'maxAuthority' && /^[\d０-９]+$/.test(text) ? Number(text.normalize('NFKC')) : text
}

watch([audience, chatType, texts], () => emit('edit', {
  direct: audience.value === 'custom' ? CHAT_TYPES[chatType.value] : preset.value.direct,
  ...Object.fromEntries(shown.value.map((name) => [name, valueOf(name)])),
}))
</script>

<template>
  <FormItem v-slot="{ id }" :label="t('scenes.audience')" :problem="faulty ? undefined : problem">
    <el-select :id="id" v-model="audience">
      <el-option v-for="(_, name) in AUDIENCES" :key="name" :value="name" :label="t(`scenes.audiences.${name}`)" />
    </el-select>
  </FormItem>
  <ChoiceBar
    v-if="audience === 'custom'"
    v-model="chatType"
    :label="t('scenes.chat-type')"
    :values="chatTypes"
    messages="scenes.audiences"
  />
  <FormItem
    v-for="name in shown"
    :key="name"
    v-slot="control"
    :label="t(`scenes.conditions.${name}`)"
    :is-required="preset.needs.includes(name)"
    :problem="name === faulty ? problem : undefined"
  >
    <el-input
      v-if="name === 'platform' || name === 'maxAuthority'"
      v-model="texts[name]"
      v-bind="control"
      :placeholder="t('scenes.any')"
    />
    <KnownIdInput
      v-else
      v-model="texts[name]"
      v-bind="control"
      :kind="ID_KINDS[name]"
      :placeholder="t(preset.needs.includes(name) ? 'accounts.search' : 'scenes.any')"
    />
  </FormItem>
</template>
