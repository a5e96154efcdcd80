import { computed, inject, type InjectionKey, type Ref } from 'vue'
import type { Scene } from '../../../..'
import type { KindRow, Overview } from '../../api'

interface Live<T> { overview: Ref<T>, refresh(): Promise<void> }

export const OVERVIEW: InjectionKey<Live<Overview | undefined>> = Symbol('overview')

/** The live machines, scenes and notices. The page shows its parts only once they have arrived. */
export function useOverview() {
  const { overview, refresh } = inject(OVERVIEW) as Live<Overview>
  return {
    overview,
    /** A form awaits this after its save. Otherwise, opened again at once, it would be in conflict with itself. */
    refreshOverview: refresh,
    machines: computed(() => overview.value.machines),
    kindNamed: (name: string) => overview.value.kinds.find((kind) => kind.name === name) as KindRow,
    scenes: computed(() => overview.value.scenes),
    allowedAnywhere: computed(() => new Set(overview.value.scenes.flatMap((scene) => scene.allowedMachines ?? []))),
    globalScene: computed<Scene>(() => overview.value.scenes.find(({ id }) => id === 'global') ?? { id: 'global' }),
  }
}
