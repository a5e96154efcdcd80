// What the service tells of a machine and its sandboxes, and how one is saved.
import type { EnvironmentError, MachineConfig } from '../..'

/** A failure to reach or start a machine. With `conversationId`, its words may be that sandbox's own. */
export interface LastError extends Pick<EnvironmentError, 'code' | 'message' | 'reason' | 'hop'> {
  time: number
  conversationId?: string
  /** When the machine next worked. */
  recoveredAt?: number
}

/** `time` is when it was measured. */
export interface DiskUse { totalBytes: number, freeBytes: number, time: number }

export interface MachineInfo {
  name: string
  kind: MachineConfig['kind']
  /** Whether any link to it is open. */
  connected: boolean
  /** Conversations with a running job, or a call in the last `idleMs` (10 minutes on shared machines). */
  conversations: number
  /** Running and suspended ones. */
  sandboxes: number
  /** As in `Outdated`. Both are missing while no sandbox is outdated. */
  outdated?: number
  lockedOut?: number
  /** While all its outdated sandboxes are being rebuilt. `done` counts failures too. */
  rebuilding?: { done: number, total: number }
  /** The sum of their `diskBytes`. Missing until one has been measured. */
  diskBytes?: number
  /** On a machine with `spares`. They are not among its sandboxes. */
  readySpares?: number
  isDefault: boolean
  /** Without secrets. */
  config: MachineConfig
  /** The machines whose `via` names it. While there are any, it cannot be removed. */
  dependents?: string[]
  /** Only from `list({ revisions: true })`. It differs once the settings or secrets have changed. */
  revision?: string
  /** The names of the secret fields that have a stored value. */
  storedSecrets: string[]
  /** Secrets that are stored but cannot be decrypted, because the key file was lost. */
  lostSecrets: string[]
  /**
   * What the machine said of itself when last connected with these settings. A sandbox is not trusted: its `root` is
   * the configured one, and any other text is `''` unless it is a usual value. `open` gives one sandbox's own facts.
   */
  lastSeen?: TargetFacts
  /** Since the plugin was loaded and the machine was last saved. */
  lastError?: LastError
  /** The disk of a shared machine's workspace, once it has been connected. */
  disk?: DiskUse
  warnings: Warning[]
}

export interface TargetFacts {
  os: string
  arch: string
  root: string
  home: string
  shell: string
  /** On Windows: how output that is not UTF-8 is read. */
  codePage?: number
  /** On Windows: the system's code page for files. */
  ansiCodePage?: number
  canConfine: boolean
  /** Whether `exec` takes `readOnly`. Never in a sandbox. */
  canReadOnly?: boolean
  /** Why commands cannot be confined there. */
  confineProblem?: Warning
  /** Why confined commands there could reach a console that has no sign-in. */
  consoleProblem?: Warning
  /** What cannot be undone there. */
  undoProblem?: Warning
}

/** `reason` and `hop` are as in EnvironmentError; `message` is the English detail. */
export interface Warning { reason: string, message: string, hop?: string }

export interface SandboxInfo {
  conversationId: string
  id: string
  state: 'running' | 'paused' | 'stopped'
  lastUsedAt: number
  /** Made from settings that have since changed. */
  outdated: boolean
  /** It has a mount or network that the machine no longer gives, so its calls are refused. */
  lockedOut?: boolean
  /** `bytes` have been copied. Without it, the rebuild waits its turn. */
  rebuilding?: { bytes?: number }
  /** Why its last rebuild failed, until the next one or a restart. */
  rebuildFailure?: Warning
  /** As given to `open` when it was made. */
  quotaOwner?: string
  /** What it stores beyond its image and mounts, as last measured by its engine. */
  diskBytes?: number
  /** It is over `diskMb`, so it can only remove files. */
  isOverQuota?: boolean
}

/** How many of a machine's sandboxes were made from other settings, and how many of those refuse their calls. */
export interface Outdated { outdated: number, lockedOut: number }

/** A step has begun, so the one before it succeeded. A long step repeats, with its progress. */
export interface TestStep { step: string, detail?: string, done?: number, total?: number }

export interface SaveOptions {
  /** Refuse to replace a machine of the same name. */
  create?: boolean
  /** As `list` gave it. If the machine has changed or gone since, the call rejects with the reason `revision.stale`. */
  revision?: string
  /** Stored secrets to erase, where a blank field would keep them. `hostKey` here clears the pin. */
  clearSecrets?: string[]
  /** Machines behind this jump host that may lose their stored secrets, as the reason `via.exposes` listed them. */
  clearSecretsOf?: string[]
  /** Hears the steps of a test, and the image pull of a save. */
  onStep?(step: TestStep): void
  signal?: AbortSignal
}

/** `os` and `arch` are spelled as `process.platform` and `process.arch`. */
export interface TestResult extends TargetFacts { hostKey?: string, warnings: Warning[] }
