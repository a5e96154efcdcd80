import type { MachineConfig, Warning } from '../../..'
import type { RunnerClient, SandboxRecord } from '../types'

/** Where a sandbox has files, as far as the machine's settings no longer say. */
export interface Layout {
  /** The workspaces that it had under earlier settings. */
  roots?: string[]
  /** Where it has mounts. */
  mounts?: string[]
}

/** What the record of a replacement takes over from the old sandbox's. */
export type Inheritance = Pick<SandboxRecord, 'owner' | 'lastUsedAt' | 'origin' | 'hasRollbackNotice' | 'layout'>

export interface JournalEntry {
  /** The replacement's own. */
  key: string
  /** Once the copy is whole. From then on the old sandbox takes no call. */
  whole?: Inheritance & { id: string }
}

/** What a rebuild needs of its machine. */
export interface RebuildSite {
  config(): MachineConfig
  recordOf(conversation: string): SandboxRecord | undefined
  homeOf(conversation: string): string | undefined
  /** Its calls do not wait for a rebuild, and may use a sandbox that is locked out. */
  client(key: string): RunnerClient
  /** Changes the `hello` of the conversation's next links. Nothing changes it back. */
  greetWith(conversation: string, changes?: object): Promise<void>
  stop(key: string): Promise<void>
  destroy(key: string): Promise<void>
  /** As `machine_replace` in src/target/machine.h. */
  replace(replacement: Inheritance & { key: string }): Promise<void>
  onChange(): void
  /** Nothing clears the one before. */
  onWarning(warning: Warning | undefined): void
}
