// The `Machine` that `open` returns: commands, jobs and files. index.d.ts exports all of it.
import type { Duplex } from 'node:stream'
import type { MachineConfig, TargetFacts } from '../../..'
import type { Changes, ChangeSets, Recording } from './change-sets'

export * from './change-sets'

export interface ExecRequest {
  /**
   * A script for a fresh shell, which reads no profile. Up to 4 MiB, with no NUL. A shell that is not Bourne-style gets
   * it as an argument, for which Linux allows 128 KiB.
   */
  command: string
  /** It must exist, and widens no confinement. Default: the workspace. */
  cwd?: string
  /**
   * Set exactly as given, over the machine's `env`. Below both lie `TERM=dumb`, a UTF-8 locale, and variables that turn
   * off pagers, editors and prompts. Paths and `env` together may take 256 KiB as JSON.
   */
  env?: Record<string, string>
  /** Up to 64 MiB. The command starts once all of it has arrived, so a stream that fails runs nothing. */
  stdin?: string | Uint8Array | AsyncIterable<Uint8Array>
  /** Counts from the start, also once it is a job. Then its whole tree is killed. 0 means never. */
  timeoutMs?: number // 600 000 for `exec`, 0 for `startJob`
  /** For each stream, up to 8 MiB. Half is kept from the head, and half from the tail. */
  maxOutputBytes?: number // 65 536
  /**
   * It can write only in the workspace, the conversation's private folders and /dev/shm, reads no protected path, and
   * gains no privilege. It keeps the network. Rejects with UNSUPPORTED without `canConfine`.
   */
  confine?: boolean // false
  /**
   * With `confine`: `HOME` is the account's own, which cannot be written, and programs get copies of the account's
   * settings without secrets. Caches go to private folders, and `PRIVATE_HOME` names a home that can be written.
   * Otherwise `HOME` is that private one.
   */
  accountHome?: boolean // false
  /**
   * For `exec`: the kernel lets it change nothing but a fresh `TMPDIR`. It has no network, reads no protected path, and
   * gets few of the machine's variables. It ends within two minutes and leaves no job, so `confine`, `promoteAfterMs`
   * and `record` have no effect. Rejects with UNSUPPORTED without `canReadOnly`.
   */
  readOnly?: boolean // false
  /** For `exec`: a command still running after this long becomes a job, and the call returns. */
  promoteAfterMs?: number
  /**
   * For `startJob`: runs it in a terminal, which `attachJob` types into. It takes no `stdin`, and keeps editors and
   * prompts. `true` is 80 by 24. Its log has escape sequences and the echo of typed keys. Rejects with the reason
   * `terminal.unavailable` where the target can make none.
   */
  tty?: boolean | TerminalSize
  /** Records what it changes in the workspace. */
  record?: Recording
}

/** Each from 1 to 1,000. */
export interface TerminalSize {
  columns: number
  rows: number
}

/** Output that may lack its middle: `omitted` counts the bytes between `head` and `tail`. */
export interface Capped<Part = string> { head: Part, omitted: number, tail: Part }

/**
 * A non-zero exit and a timeout are results. A cancel kills the command's tree and rejects with CANCELLED. Each line of
 * output is decoded as UTF-8, or else as GB18030 or a Windows target's code page.
 */
export interface ExecResult {
  exitCode: number | null
  signal: string | null
  timedOut: boolean
  stdout: string
  stderr: string
  omittedBytes: number
  /** With `omittedBytes`: the two streams, without the line that marks a gap in `stdout` and `stderr`. */
  capped?: { stdout: Capped, stderr: Capped }
  /** Set when the command left processes running. */
  jobId?: string
  /** The command itself is still running, as the job `jobId`. */
  promoted?: boolean
  /** The limit of a sandbox, or of a read-only command, that it ran into. */
  limitHit?: 'memory' | 'processes' | 'scratch'
  /** With `record`, unless it was `promoted`. */
  changes?: Changes
}

export interface QuotaUse {
  usedBytes: number
  quotaBytes: number
  /**
   * Unless it is `within`, whatever writes rejects with the reason `sandbox.over-quota`. While it is `over`, `exec`
   * still runs commands, but they can grow no file. It is `locked` if it kept growing even so.
   */
  state: 'within' | 'over' | 'locked' | 'unmeasurable'
}

export interface JobInfo {
  id: string
  command: string
  /**
   * A job ends when its last process does. It is `killed` by `killJob`, by closing the machine or by its timeout, and
   * `lost` if it left no status, as after a reboot.
   */
  state: 'running' | 'exited' | 'killed' | 'lost'
  exitCode: number | null
  signal: string | null
  /** It was killed because its `timeoutMs` passed. */
  timedOut: boolean
  /** By the target's clock. */
  startedAt: number
  /** Missing for a job that version 0.1.0 started. */
  confined?: boolean
  /** Set by `releaseJob`. */
  released?: boolean
  /** The current size, if the job has a terminal. */
  tty?: TerminalSize
  /** Once a job that was started with `record` has ended. It leaves out what `jobChanges` has given. */
  changes?: Changes
}

/**
 * Reading gives a job's raw output, and ends when the job has. A slow reader never slows the job: where the log has
 * moved on, the event `gap` gives the number of bytes that were skipped, in order with the data.
 *
 * Writing types into its terminal. `end()` sends the job nothing, and `finish` means that the terminal has taken every
 * byte. Input fails with the reason `job.no-terminal`, or `job.ended`, which a reader gets in place of `end`. Enter is
 * `\r`. A program that does not read holds the writer back, so that even Ctrl-C waits. While a program reads whole
 * lines, Linux drops what is past 4,095 bytes of one.
 *
 * `destroy()` only detaches, and drops input that the terminal has not taken. A lost link, an edit of the machine
 * (`link.retired`) and a suspend (`sandbox.suspended`) destroy it too: attach again at `cursor`. If keys had been
 * written, the code is then OUTCOME_UNKNOWN.
 */
export interface JobStream extends Duplex {
  /** The offset of the next byte that the reader will get, as `jobOutput` counts. */
  readonly cursor: number
}

export interface AttachOptions {
  cursor?: number // 0
  /** Neither wakes a sandbox nor keeps it awake. Otherwise it is kept awake while bytes flow. */
  passive?: boolean
  signal?: AbortSignal
}

/**
 * Both streams together: the first 32 KiB and the last 224 KiB. `cursor` counts all the bytes that the job has printed.
 */
export interface JobLog extends Capped<Buffer> { cursor: number, running: boolean }

export interface FileStat {
  type: 'file' | 'directory' | 'symlink' | 'other'
  size: number
  mode: number
  mtimeMs: number
  /** Changes whenever the file does. Only `stat` gives it. */
  version?: string
  /** Where the path leads, if `stat` followed a link. */
  realPath?: string
}

/**
 * A relative path starts at the workspace, and `~` is the target's home. A call is judged by its real path, with every
 * link and `..` resolved. Changing anything outside the workspace needs approval, and so does reading a protected path.
 * Such a call changes nothing and rejects with NEEDS_APPROVAL, whether or not the path exists.
 *
 * A pipe, socket or device is refused with the reason `file.special`. A write that would take the disk below its floor
 * of free space fails with `file.no-space`. A call that is silent for 2 minutes fails with TIMEOUT, and a move or a
 * removal after 30.
 */
export interface FileOptions {
  /** The `paths` of NEEDS_APPROVAL. They count only while the call still resolves to exactly them. */
  approved?: string[]
  /** Reading outside the workspace needs approval too. */
  guardOutside?: boolean
  /**
   * So does changing a file that programs run unasked: most names that start with a dot, such as `.git/config`, and
   * those that tools load by themselves, such as `package.json` and `Makefile`.
   */
  guardAutorun?: boolean
  signal?: AbortSignal
}

/** Where a path led, and what was there before a change. */
export interface Place {
  /** The real path. */
  path: string
  viaLink: boolean
  /** How many of the folders above it did not exist. */
  missingFolders: number
  stat?: FileStat
  /** With `stat`: how many names the file has. */
  links?: number
}

export interface Effects {
  target: Place
  /** Of a move. */
  source?: Place
  crossesMounts?: boolean
  /** From `plan`, for the removal of a folder. At most 50,000 entries are counted, and `version` covers those. */
  contents?: { files: number, folders: number, size: number, isPartial: boolean, version: string }
  /** From `onEffects`: up to 16 KiB of the file that a write replaced. */
  oldHead?: Buffer
}

export interface Reported {
  /** Called once the change is made. */
  onEffects?(effects: Effects): void
}

export type PlannedChange =
  | { method: 'write', path: string }
  | { method: 'move', from: string, to: string, overwrite?: boolean }
  | { method: 'remove', path: string, recursive?: boolean }
  /** The arrival of a copy, as `measure` describes it. */
  | { method: 'copy', path: string, type: TreeContents['type'], size?: number }

/** What a copy would take. Links count as files. */
export interface TreeContents {
  /** The real path. */
  path: string
  type: 'file' | 'directory'
  files: number
  folders: number
  size: number
  /** The first few autorun names in it, as paths from its top. */
  autorun: string[]
}

export interface CopyOptions extends FileOptions, Partial<Recorded> {
  /** The machine that `from` is on, with its own access. Errors from that end have `atSource`. */
  source?: { machine: Machine } & Pick<FileOptions, 'approved' | 'guardOutside'>
  /** Both count the stream: the contents, and for each entry its name and some 32 bytes. */
  maxBytes?: number
  onProgress?(bytes: number): void
}

export interface Copied {
  entries: number
  /** The entries that are no folders. */
  files: number
  bytes: number
  /** How many files lost a set-user-ID or set-group-ID bit. */
  setIdDropped: number
  leftOut: number
  /** The first few, by their paths from the top. `no-links` means that the destination cannot make links. */
  leftOutPaths: { path: string, cause: 'mount' | 'special' | 'protected' | 'outward-link' | 'no-links' }[]
  target?: Place
  changes?: Changes
}

export interface WriteOptions extends FileOptions, Reported {
  /** Fail, with the reason `file.exists`, rather than replace a file. */
  exclusive?: boolean
  /**
   * Fail, with the reason `file.changed`, unless the file still has this `version`. Of several such writes, exactly one
   * succeeds. Another program's change between the last check and the rename is still overwritten.
   */
  ifVersion?: string
}

type Content = string | Uint8Array | AsyncIterable<Uint8Array>
type MoveOptions = FileOptions & Reported & { overwrite?: boolean }
type RemoveOptions = FileOptions & Reported & { recursive?: boolean }
/** With this option, a call gives its changes, unless the machine's `undo` is off. */
interface Recorded { record: Recording | undefined }

/**
 * A search goes depth first, by the bytes of the names. It follows no link, and enters `.git` and `node_modules` only
 * if `path` or `glob` names them. Files are decoded by their BOM, as UTF-8, or in the machine's `legacyEncoding`.
 */
export interface SearchRequest {
  /** A folder or a file. Default: the workspace. */
  path?: string
  /**
   * With a `/` it matches the path below `path`; without, the file's name. It has `*`, `?`, `**`, `[a-z]`, `[!a-z]`,
   * `{a,b}` and `\` to escape. `*` also matches a leading dot.
   */
  glob?: string
  /** A glob for files and folders to leave out. */
  exclude?: string
  /** For `glob` and `exclude`. */
  globIgnoresCase?: boolean
  /**
   * Leaves out what `.gitignore` files name, and virtual environments, unless `path` or `glob` names them. Unlike git,
   * it reads neither the index nor any other list, and case always matters.
   */
  skipIgnored?: boolean
  /**
   * A PCRE2 expression of up to 4,096 bytes, matched against each line. Without it, files are listed. `\w` and `\b`
   * know only ASCII unless it starts with `(*UCP)`. In a line of over 256 KiB, a match of over 4 KiB can be missed.
   */
  pattern?: string
  /** How many lines to give before and after each match, up to 20. */
  context?: number // 0
  /** Goes on counting after `maxMatches`, and gives `totals` and `leftOut`. */
  totals?: boolean
  /** At most 100,000. */
  maxMatches?: number // 200
  /** It interrupts any pattern, and the matches so far are returned. */
  timeoutMs?: number // 20 000
}

export interface SearchResult {
  /** Paths are relative to the workspace when inside it, else absolute. `text` is cut to 300 characters. */
  matches: { path: string, line?: number, text?: string, isContext?: true }[]
  /** The limit that ended the search early. After `time`, the totals are only those so far. */
  stoppedBy?: 'matches' | 'time'
  /**
   * A `binary` file has a NUL in its first 64 KiB. `unreadable` also counts special files, folders over 100 levels
   * down, and files on which the pattern needs over 16 MiB.
   */
  skipped: { protected: number, binary: number, unreadable: number }
  /** `files` are those with a match. */
  totals?: { matches: number, files: number }
  /** What was not searched, besides `skipped`, `.git` and what the globs reject. */
  leftOut?: {
    folders: number
    files: number
    links: number
    /** The first few with different names. `packages` is a `node_modules`. */
    examples: { path: string, isFolder: boolean, reason: 'gitignore' | 'environment' | 'packages' }[]
  }
}

/** Stays valid across suspends and reconnects. */
export interface Machine extends Readonly<TargetFacts>, ChangeSets {
  readonly name: string
  readonly kind: MachineConfig['kind']
  readonly isolated: boolean
  /** The sandbox's id, as its service knows it. */
  readonly id?: string
  /** The setting, or its default there. */
  readonly legacyEncoding: string
  /** Returns when the shell exits. Processes that it leaves running become a job. */
  exec(request: ExecRequest, signal?: AbortSignal): Promise<ExecResult>
  /** Those of these programs that are on a command's PATH. Nothing is run. */
  findPrograms(names: string[], signal?: AbortSignal): Promise<string[]>
  /**
   * A job outlives the link and the bot, and only its own conversation sees it. Rejects with LIMIT while the
   * conversation runs 16, or the target 128.
   */
  startJob(request: ExecRequest): Promise<JobInfo>
  jobs(): Promise<JobInfo[]>
  /** Pass the returned cursor back to get only what is new. */
  jobOutput(id: string, cursor?: number): Promise<{ output: string, cursor: number }>
  /** As `jobOutput`, with the bytes as they were printed. */
  jobLog(id: string, cursor?: number): Promise<JobLog>
  /** Any job, running or ended, and any number of times at once. */
  attachJob(id: string, options?: AttachOptions): JobStream
  resizeJob(id: string, size: TerminalSize): Promise<void>
  waitJob(id: string, signal?: AbortSignal): Promise<JobInfo>
  /** As `waitJob`, but it keeps no sandbox awake: a suspend rejects it with the reason `sandbox.suspended`. */
  watchJob(id: string, signal?: AbortSignal): Promise<JobInfo>
  killJob(id: string): Promise<void>
  /**
   * Lets a running job outlast its timeout and `close`, and stops recording its changes. It keeps its log and its
   * confinement, `killJob` still ends it, and so does the end of its sandbox. It cannot be taken back, and the job
   * keeps running if its machine is deleted.
   */
  releaseJob(id: string): Promise<void>
  resolve(
    path: string,
    options?: Pick<FileOptions, 'guardAutorun'>,
  ): Promise<{ path: string, zone: 'inside' | 'outside' | 'protected', autorun?: true }>
  /** Rejects with LIMIT past 256 MiB. `readStream` and `write` have no limit. */
  read(path: string, options?: FileOptions & { offset?: number, length?: number }): Promise<Uint8Array>
  readStream(path: string, options?: FileOptions & { offset?: number }): AsyncIterable<Uint8Array>
  /**
   * Makes missing parent folders. A temporary file is renamed into place, so a failure leaves the old file, and other
   * hard links keep the old contents. Only a file that is mounted alone is overwritten in place. A link is written
   * through. On a shared machine or a mount, the data is on the disk when it returns.
   *
   * The file keeps its mode, owner and extended attributes, but no set-ID bit. A read-only file, or another account's,
   * is DENIED unless the account is root.
   */
  write(path: string, data: Content, options: WriteOptions & Recorded): Promise<Changes | undefined>
  write(path: string, data: Content, options?: WriteOptions): Promise<void>
  /** Up to 250,000 entries. A protected entry has 0 for its size, mode and time. */
  list(path: string, options?: FileOptions): Promise<(FileStat & { name: string })[]>
  /**
   * A part of `list`, which is sorted by name, for a folder of up to 1,000,000 entries. `foldersFirst` also counts the
   * folders and the regular files.
   */
  listPage(
    path: string, options: FileOptions & { offset?: number, limit: number, foldersFirst?: boolean },
  ): Promise<{ entries: (FileStat & { name: string })[], total: number, folders?: number, files?: number }>
  search(request: SearchRequest, options?: FileOptions): Promise<SearchResult>
  /** Follows links; one that leads nowhere is a `symlink`. */
  stat(path: string, options?: FileOptions): Promise<FileStat | undefined>
  /**
   * `to` is the new name, and missing parent folders are made. An existing one fails with the reason `file.exists`,
   * unless `overwrite` lets a file replace a file, or a folder an empty one. A link is moved without its target. To
   * another file system it copies up to 100 levels and then removes, and hard links become separate files.
   */
  move(from: string, to: string, options: MoveOptions & Recorded): Promise<Changes | undefined>
  move(from: string, to: string, options?: MoveOptions): Promise<void>
  /**
   * A link is removed without its target. With `recursive` it enters mounts, as `rm -r` does, and stops at the first
   * entry that it cannot remove.
   */
  remove(path: string, options: RemoveOptions & Recorded): Promise<Changes | undefined>
  remove(path: string, options?: RemoveOptions): Promise<void>
  /**
   * Copies a file or a folder to `to` on this machine, which must be a new name. All of it arrives, or nothing. With
   * `guardAutorun`, an approval of one autorun file in it covers the others.
   *
   * Modes, times, links and hard links are kept. Owners, extended attributes, set-ID bits and holes are not. It fails
   * past 100 levels, with `record` past 300,000 entries, and if this machine cannot take a name or takes two for one.
   */
  copy(from: string, to: string, options?: CopyOptions): Promise<Copied>
  /** Fails with LIMIT past 300,000 entries. `forWindows` counts programs among the autorun names. */
  measure(path: string, options?: FileOptions & { forWindows?: boolean }): Promise<TreeContents>
  /** Changes nothing, and fails where that change is sure to. It needs the approval that reading needs. */
  plan(change: PlannedChange, options?: FileOptions): Promise<Effects>
  /** As last measured. Missing unless the machine has a `diskMb`. */
  readonly disk?: QuotaUse
  /** True, once, after the conversation's sandbox vanished and an empty one took its place. */
  takeLossNotice(): boolean
  /** True, once, after the service resumed the sandbox from an earlier state than its last. */
  takeRollbackNotice(): boolean
  /** True, once, after the sandbox was suspended beneath its calls or jobs, to give another user its slot. */
  takePreemptionNotice(): boolean
  /** True, once, after the sandbox was started with only its volume, as after a sleep or an eviction on Kubernetes. */
  takeSleepNotice(): boolean
  /** True, once, after the sandbox was rebuilt, which keeps only its workspace. */
  takeRebuildNotice(): boolean
}
