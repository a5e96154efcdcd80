import { computed, inject, type InjectionKey, type Ref } from 'vue'
import type { Scene } from '../../../..'
import type { KindRow, Overview } from '../../api'

export const OVERVIEW: InjectionKey<Ref<Overview | undefined>> = Symbol('overview')

/** The live machines, scenes and notices. The page shows its parts only once they have arrived. */
export function useOverview() {
  const overview = inject(OVERVIEW) as Ref<Overview>
  return {
    overview,
    machines: computed(() => overview.value.machines),
    kindNamed: (name: string) => overview.value.kinds.find((kind) => kind.name === name) as KindRow,
    scenes: computed(() => overview.value.scenes),
    allowedAnywhere: computed(() => new Set(overview.value.scenes.flatMap((scene) => scene.allowedMachines ?? []))),
    globalScene: computed<Scene>(() => overview.value.scenes.find(({ id }) => id === 'global') ?? { id: 'global' }),
  }
}
