import type { ZodRawShape } from 'zod'
import type { MachineConfig } from '../../..'
import type { Upstream } from '../network/upstream'

/** A saved machine on the way to another. */
export interface Hop {
  name: string
  /** The backend gives it back with the host key that it met there. */
  place: string
  /** With its secrets. It throws if they are lost. */
  config(): MachineConfig
}

/** What pasted text means for a form. */
export interface Pasted {
  /** By field, as they would be typed. */
  values: Record<string, string>
  /** What to paste for each machine that has to be added first, in that order. */
  missing: string[]
  /** The parts that have no effect. */
  ignored: string[]
}

/** This installation, as a kind needs to know it. */
export interface Host {
  /** Koishi's folder, which relative paths on this host start from. */
  baseDir: string
  /** The plugin's private folder. */
  dataDir: string
  /** Paths on this host that hold credentials: those of every machine's `credentialPaths`. */
  credentialPaths(): string[]
  /** The console's port, while it has no sign-in. */
  openConsolePort(): number | undefined
  /** The proxy that the bot itself uses now. */
  upstream(): Upstream | undefined
  /** The machines that this one is `reachedThrough`, nearest to it first. */
  routeTo(config: MachineConfig): Hop[]
}

export interface Settings {
  /** Reaches the C backend as `provider->settings`. */
  backend: Record<string, unknown>
  /**
   * The part of that which came from files that get renewed, and that only a login needs. With one, `settings` runs
   * before each connection. Unlike with `followsFiles`, a renewal alone ends no open link.
   */
  renewable?: string
  /** Parameters of `hello` (src/runner/session.h) beyond those that all kinds derive alike. */
  session: {
    root: string
    createRoot: boolean
    loginPath?: boolean
    mayRollBack?: boolean
    protectedPaths?: string[]
    quotaFolder?: string
  }
}

/** What the prompt, the policy and the page may know of a machine, whatever its kind. */
export interface Description {
  /** What tells it from others of its kind, such as `user@host` or an image. */
  address: string
  /** What its commands can reach. `host` is whatever the computer that runs them can. */
  network: 'host' | 'internet' | 'none'
  /** Whether its commands can write, outside their workspace, to something that other conversations use too. */
  writesShared: boolean
  /** Where a sleep ends a sandbox's processes and loses its files: the folder that is kept. It has the workspace. */
  keepsOnly?: string
  /** Where it is known without connecting. */
  os?: string
}

export interface Field {
  name: string
  /** `minutes` is stored as milliseconds; `lines` as an array; `confine` as `auto` or `off`. A `machine` is a name. */
  type: 'text' | 'number' | 'minutes' | 'lines' | 'switch' | 'confine' | 'secret' | 'secretText' | 'env' | 'mounts'
    | 'machine'
  isRequired?: boolean
  /** An example, or the value that a blank field has. */
  placeholder?: string
  /** What a machine without the setting shows. */
  initial?: string | boolean
  /** What a new machine starts with, although one without the setting stays so. */
  proposed?: string
}

/** How the page shows a kind. It is sent to the browser as JSON. The words are the messages `page.kinds.<kind>`. */
export interface KindPage {
  /** An SVG outline in a box of 24 by 24, and a CSS colour. */
  icon: { path: string, color: string }
  /** How the form shows the message `risk`. */
  riskTone: 'info' | 'warning'
  /** What to run before a first machine is added. The messages `setup.title` and `setup.text` explain it. */
  setupScript?: string
  /** With `readPasted`: an example for the box above the form, whose label is that of a field named `paste`. */
  pasteExample?: string
  /** The form: `basic` is shown at once, and `advanced` is folded away. */
  basic: Field[]
  advanced: Field[]
}

/** All that JS knows about one kind of machine. Methods throw errors made by js/errors.js. */
export interface Kind<C extends MachineConfig = MachineConfig> {
  isolated: boolean
  /** Its commands run on the bot's own computer, with the bot's rights. */
  isBotHost?: boolean
  /** Its sandboxes are stopped and not only paused, so a connection test checks that files survive that. */
  isStoppedWhenIdle?: boolean
  /** Its backend has `measure`, so it can have a `diskMb`. */
  measuresDisk?: boolean
  /** Where a measurement costs its service much, the pauses between them are this many times as long. */
  measurePauseFactor?: number
  /** Its service may fail to save a sandbox that it pauses, so a rebuild pauses the new one before it relies on it. */
  mayRollBack?: boolean
  /** With `network` off, its sandboxes reach `allowHosts` through their link. Its form then has `HOSTS`. */
  canRelayHosts?: boolean
  /** The workspace of a machine without a `root`. */
  defaultRoot: string
  /**
   * Its own fields, or stricter forms of the common ones. Strings arrive trimmed (secrets do not) and
   * blank ones removed. `because` in js/validate.js gives a fault its reason.
   */
  fields: ZodRawShape
  secrets: string[]
  page: KindPage
  /** The configuration has no secrets here. */
  describe(config: C): Description
  /** Runs at the start. It throws if no machine of this kind can work on this host. */
  selfCheck?(): Promise<unknown>
  /** Runs before `fields`: understands values as people paste them, such as `user@host:22`. */
  normalize?(input: Record<string, unknown>): Record<string, unknown>
  /** Understands a command line or a piece of configuration. `saved` are the machines of this kind. */
  readPasted?(text: string, saved: C[]): Pasted
  /** The saved machine of this kind that it depends on, from its field `via`. js/service/routes.js keeps that sound. */
  reachedThrough?(config: C): string | undefined
  /** The machine on the way that a message of its backend is about. */
  hopAtFault?(message: string): string | undefined
  /** Fills in what a save or test leaves out but keeps from the stored machine, such as a pinned host key. */
  inherit?(config: C, stored: C): C
  /** Whom the secrets go to. A stored secret is kept only while this stays the same. */
  secretRecipient?(config: C): string
  /** Checks what needs the secrets too, once the kept ones are filled in. */
  validate?(config: C): void
  /** Runs last in a save or test. Adds what only a secret or a file tells, so that `location` can do without them. */
  resolve?(config: C, host: Host): C
  credentialPaths?(config: C, host: Host): string[]
  /** Whether `settings` reads files that others renew. It then runs now and then, and a change counts as an edit. */
  followsFiles?(config: C): boolean
  /** Runs on first use after a start or an edit, and for each test. May read files. */
  settings(config: C, host: Host): Promise<Settings>

  /** Where its sandboxes live. This cannot change while there are any. */
  location?(config: C): string
  /** The settings that a sandbox is made from. When they change, existing ones are marked outdated. */
  sandboxSpec?(config: C): unknown
  /** What a sandbox can reach, such as `network` or a mount. One with more than the machine now gives is refused. */
  privileges?(config: C): string[]
  /** The folders in a sandbox where a write reaches storage that outlives it, and that others may see. */
  writableMounts?(config: C): string[]
  /** Where a sandbox has storage that is not its own, which a rebuild neither copies nor writes to. */
  mountPoints?(config: C): string[]
  /** The changes after which its sandboxes share no storage, so that strangers may use them. */
  unshare?(config: C): Partial<C>
}
