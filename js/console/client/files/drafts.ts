// Unsaved edits. The console drops the page when Koishi restarts or the sign-in ends, so they are kept for the tab.
import { useSessionStorage } from '@vueuse/core'
import type { Site } from '../../files/api'

/** `base` is the text at `version`. */
export interface Draft { site: Site, path: string, version?: string, encoding?: string, base: string, text: string }

export const drafts = useSessionStorage<Record<string, Draft>>('chatluna-environment.drafts', {})

export const draftKey = ({ name, conversationId }: Site, path: string) => JSON.stringify([name, conversationId, path])
