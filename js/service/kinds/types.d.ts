import type { ZodRawShape } from 'zod'
import type { MachineConfig } from '../../..'

/** This installation, as a kind needs to know it. */
export interface Host {
  /** Koishi's folder, which relative paths on this host start from. */
  baseDir: string
  /** The plugin's private folder. */
  dataDir: string
  /** Paths on this host that hold credentials: those of every machine's `credentialPaths`. */
  credentialPaths(): string[]
}

export interface Settings {
  /** Reaches the C backend as `provider->settings`. */
  backend: Record<string, unknown>
  /** Parameters of `hello` (docs/protocol.md) beyond those that all kinds derive alike. */
  session: { root: string, createRoot: boolean, loginPath?: boolean, protectedPaths?: string[] }
}

/** All that JS knows about one kind of machine. Methods throw errors made by js/errors.js. */
export interface Kind<C extends MachineConfig = MachineConfig> {
  isolated: boolean
  /** The workspace of a machine without a `root`. */
  defaultRoot: string
  /**
   * Its own fields, or stricter forms of the common ones. Strings arrive trimmed (secrets do not) and
   * blank ones removed. `because` in js/validate.js gives a fault its reason.
   */
  fields: ZodRawShape
  secrets: string[]
  /** Runs before `fields`: understands values as people paste them, such as `user@host:22`. */
  normalize?(input: Record<string, unknown>): Record<string, unknown>
  /** Fills in what a save or test leaves out but keeps from the stored machine, such as a pinned host key. */
  inherit?(config: C, stored: C): C
  /** Whom the secrets go to. A stored secret is kept only while this stays the same. */
  secretRecipient?(config: C): string
  /** Checks what needs the secrets too, once the kept ones are filled in. */
  validate?(config: C): void
  credentialPaths?(config: C, host: Host): string[]
  /** Runs on first use after a start or an edit, and for each test. May read files. */
  settings(config: C, host: Host): Promise<Settings>

  /** Where its sandboxes live. This cannot change while there are any. */
  location?(config: C): string
  /** The settings that a sandbox is made from. When they change, existing ones are marked outdated. */
  sandboxSpec?(config: C): unknown
  /** What a sandbox can reach, such as `network` or a mount. One with more than the machine now gives is refused. */
  privileges?(config: C): string[]
}
