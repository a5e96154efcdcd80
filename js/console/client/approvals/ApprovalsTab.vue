<script setup lang="ts">
import type { Approval, Grant } from '../../../..'
import { announce } from '../common/dialogs'
import EmptyState from '../common/EmptyState.vue'
import KnownName from '../common/KnownName.vue'
import PageSection from '../common/PageSection.vue'
import { call } from '../server/call'
import { nameOf } from '../server/names'
import { formatTime, t } from '../text'
import ApprovalCard from './ApprovalCard.vue'

defineProps<{ approvals: Approval[], grants: Grant[] }>()

function describe({ chat, approver, expiresAt, forTurn, hosts }: Grant) {
  if (hosts) return t('approvals.grant-of-hosts', { approver: nameOf('user', approver) })
  const key = forTurn ? 'approvals.grant-for-turn' : 'approvals.grant'
  return t(key, { chat: nameOf('chat', chat), approver: nameOf('user', approver), time: formatTime(expiresAt) })
}

const revoke = (id: string) => announce(call('revokeGrant', { id }), t('approvals.revoked'))
</script>

<template>
  <PageSection :title="t('approvals.waiting')">
    <EmptyState v-if="approvals.length === 0" :title="t('approvals.empty')" :hint="t('approvals.empty-hint')" />
    <ApprovalCard v-for="approval in approvals" :key="approval.code" :approval="approval" />
  </PageSection>
  <PageSection v-if="grants.length > 0" :title="t('approvals.grants')">
    <ul class="env-list">
      <li v-for="grant in grants" :key="grant.id" class="env-row">
        <div class="env-grow">
          <strong>{{ t(`actions.${grant.action}`) }}</strong> · {{ grant.machine }} ·
          <KnownName v-if="grant.conversationId" :id="grant.conversationId" kind="conversation" />
          <KnownName v-else :id="grant.requester" kind="user" />
          <pre v-for="place in grant.hosts ?? grant.folders" :key="place" class="env-code">{{ place }}</pre>
          <p class="env-muted">
            {{ describe(grant) }}
          </p>
        </div>
        <el-button size="small" @click="revoke(grant.id)">{{ t('approvals.revoke') }}</el-button>
      </li>
    </ul>
  </PageSection>
</template>
