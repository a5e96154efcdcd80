import type { RecipeChoices } from '../../api'
import type { Kind } from '../machines/kinds'

export type Recipe = RecipeChoices['recipe']

/** The kinds of machine that each recipe takes, best first, and what else it asks for. */
export const RECIPES: Record<Recipe, { kinds: Kind[], asks: (keyof RecipeChoices)[] }> = {
  personal: { kinds: ['local'], asks: ['root', 'owner'] },
  home: { kinds: ['ssh'], asks: ['owner', 'members'] },
  public: { kinds: ['docker', 'e2b'], asks: ['guildId'] },
  parallel: { kinds: ['docker', 'e2b', 'local', 'ssh'], asks: ['owner', 'members'] },
}
