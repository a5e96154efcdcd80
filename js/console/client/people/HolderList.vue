<script setup lang="ts">
// Those who hold a machine, or without one those who approve, and by what.
import type { Holder, Holders } from '../../people-api'
import KnownName from '../common/KnownName.vue'
import StatusBadge from '../common/StatusBadge.vue'
import { nameOf } from '../server/names'
import { t } from '../text'

const props = defineProps<{ holders: Holders, machine?: string, self?: number }>()
const emit = defineEmits<{ remove: [holder: Holder] }>()

function groundsOf({ kind, authority = 0, byAuthority, byPermissions }: Holder) {
  return [
    ...kind === 'chat' ? [t('people.whole-chat')] : [],
    ...byAuthority ? [t('people.by-authority', { authority })] : [],
    ...byPermissions.map((permission) => t('people.by-permission', { permission })),
  ].join(' · ')
}

/** Such a permission gives more than this machine, and so is not this page's to take. */
const isInherited = ({ byPermissions }: Holder) => byPermissions.some((each) => each !== `machine:${props.machine}`)
</script>

<template>
  <p v-if="holders.isForAll" class="note">{{ t(machine ? 'people.for-all' : 'people.all-approve') }}</p>
  <p v-else-if="holders.holders.length === 0" class="env-muted">{{ t('people.nobody') }}</p>
  <ul v-if="holders.holders.length > 0" class="env-list">
    <li v-for="holder in holders.holders" :key="`${holder.kind} ${holder.names[0]}`" class="env-row">
      <div class="env-grow">
        <div class="env-row">
          <KnownName v-for="id in holder.names" :id="id" :key="id" :kind="holder.kind" />
          <StatusBadge v-if="holder.kind === 'user' && holder.id === self" tone="primary">
            {{ t('people.you') }}
          </StatusBadge>
        </div>
        <p class="env-muted">{{ groundsOf(holder) }}</p>
        <p v-if="isInherited(holder)" class="env-muted">{{ t('people.inherited') }}</p>
      </div>
      <el-button
        v-if="!isInherited(holder)"
        size="small"
        :aria-label="t('people.remove', { name: nameOf(holder.kind, holder.names[0]) })"
        @click="emit('remove', holder)"
      >
        {{ t('remove') }}
      </el-button>
    </li>
  </ul>
  <p v-if="holders.isCut && !holders.isForAll" class="env-muted">{{ t('people.cut') }}</p>
</template>

<style scoped>
.note { margin: 0; line-height: 1.55; }
.env-list { max-height: 24rem; overflow-y: auto; }
.env-list > li:first-child { padding-top: 0; }
.env-list > li:last-child { padding-bottom: 0; }
</style>
