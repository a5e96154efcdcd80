<script setup lang="ts">
import type { Place, Reach } from '../../people-api'
import KnownName from '../common/KnownName.vue'
import PageSection from '../common/PageSection.vue'
import { nameScene } from '../scenes/audience'
import { nameOf } from '../server/names'
import { useOverview } from '../server/overview'
import { t } from '../text'
import PlaceReach from './PlaceReach.vue'

const props = defineProps<{ reach: Reach }>()

const { scenes } = useOverview()

const chatOf = ({ platform = '', guildId, channelId }: Place) => (
  channelId && `${platform}:${channelId}${guildId === channelId ? '' : `@${guildId}`}`
)

function titleOf(place: Place) {
  const chat = chatOf(place)
  if (chat) return nameOf('chat', chat)
  const groups = props.reach.places.some(chatOf) ? 'other-groups' : 'groups'
  const title = t(`strangers.${place.direct ? 'directs' : groups}`)
  return place.platform ? `${title} · ${place.platform}` : title
}
</script>

<template>
  <PageSection :title="t('strangers.title')" :hint="t('strangers.hint', { authority: reach.authority })">
    <div class="env-grid">
      <section
        v-for="place in reach.places"
        :key="titleOf(place)"
        class="env-panel env-stack"
        :aria-label="titleOf(place)"
      >
        <h3 class="env-heading">
          <template v-if="place.channelId">
            {{ t('strangers.group') }} <KnownName :id="String(chatOf(place))" kind="chat" />
          </template>
          <template v-else>{{ titleOf(place) }}</template>
        </h3>
        <PlaceReach :place="place" />
        <p v-if="place.scene" class="env-muted">{{ t('strangers.by', { scene: nameScene(scenes, place.scene) }) }}</p>
      </section>
    </div>
  </PageSection>
</template>

<style scoped>
h3.env-heading { font-size: 0.875rem; }
</style>
