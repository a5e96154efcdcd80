// Scenes, and what they decide for a speaker.

export type Mode = 'allow' | 'ask' | 'deny'

export interface Scene {
  /** `global` is the base scene and matches everything. */
  id: string
  /** Only from `scenes({ revisions: true })`. `saveScene` treats it as `save` does a machine's. */
  revision?: string
  /**
   * Each setting comes from the most specific matching scene that has it. Conditions rank in the order below, and of
   * two scenes, the one with the highest condition that the other lacks wins. Then the lower `maxAuthority` wins, and
   * then the id that sorts first. Ids are the platform's own, so add `platform` if the bot serves several.
   */
  match?: {
    channelId?: string
    guildId?: string
    direct?: boolean
    userId?: string
    platform?: string
    maxAuthority?: number
  }
  defaultMachine?: string
  /** Only saved machines. An empty list allows nothing, and so does one that a machine's deletion has emptied. */
  allowedMachines?: string[]
  /** On a shared machine. Like `write`, it governs only the file tools. */
  readOutside?: Mode // allow
  write?: Mode // allow
  /** File tools in a sandbox, outside its workspace and off its writable mounts. `write` counts too. */
  writeOutsideIsolated?: Mode // ask
  /** Commands on a shared machine, or in a sandbox with a writable mount outside its workspace. */
  execShared?: Mode // ask
  /**
   * Read-only commands on a shared machine. The most specific scene that sets this or `execShared` decides, and
   * `execShared: deny` always refuses. Without `readOutside: allow` it is never laxer than other commands.
   */
  execReadOnly?: Mode
  execIsolated?: Mode // allow
  /** File changes and commands on a shared machine, on top of `write` and `execShared`: the stricter holds. */
  changeShared?: Mode
}

/** A user in a chat. Ids are the platform's own, without a prefix. */
export interface Speaker { platform: string, userId: string, channelId?: string, guildId?: string, direct: boolean }

/** A setting, with the id of the scene that it came from. */
export interface Ruling<T> { value: T, scene: string }

export interface MachineVerdict {
  machine: string
  usable: boolean
  /** The rule that refused, or `allowed`. */
  rule: 'allowed' | 'unknown-user' | 'whitelist' | 'permission'
  /** The scene whose `allowedMachines` applied. */
  scene: string
  /** The authority that `machine:<name>` needs. */
  neededAuthority: number
}

export interface Explanation {
  authority: number
  defaultMachine?: Ruling<string>
  modes: Record<'readOutside' | 'write' | 'writeOutsideIsolated' | 'execShared' | 'execIsolated', Ruling<Mode>>
    & { changeShared?: Ruling<Mode> }
    /** `field` is the setting that decided. */
    & { execReadOnly: Ruling<Mode> & { field: 'execReadOnly' | 'execShared' | 'changeShared' } }
  machines: MachineVerdict[]
}
