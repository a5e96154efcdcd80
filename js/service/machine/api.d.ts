// The `Machine` that `open` returns: commands, jobs and files. index.d.ts exports all of it.
import type { Duplex } from 'node:stream'
import type { MachineConfig, TargetFacts } from '../../..'
import type { Changes, ChangeSets, Recording } from './change-sets'

export * from './change-sets'

export interface ExecRequest {
  command: string
  cwd?: string
  env?: Record<string, string>
  /** Up to 64 MiB. The command starts once all of it has arrived, so a stream that fails runs nothing. */
  stdin?: string | Uint8Array | AsyncIterable<Uint8Array>
  timeoutMs?: number
  /** For each stream; head and tail are kept. */
  maxOutputBytes?: number // 65 536
  /** Rejects with UNSUPPORTED where the target cannot confine. */
  confine?: boolean // false
  /**
   * With `confine`: `HOME` is the account's own, which cannot be written, and programs get the account's settings.
   * Otherwise it is a private folder of the conversation.
   */
  accountHome?: boolean // false
  /**
   * For `exec`: the kernel lets it change nothing. It ends within two minutes and leaves no job, so `confine`,
   * `promoteAfterMs` and `record` have no effect. Rejects with UNSUPPORTED without `canReadOnly`.
   */
  readOnly?: boolean // false
  /** For `exec`: a command still running after this long becomes a job, and the call returns. */
  promoteAfterMs?: number
  /** For `startJob`: runs it in a terminal, which `attachJob` types into. It takes no `stdin`. `true` is 80 by 24. */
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

/** A non-zero exit and a timeout are results. A cancel rejects with CANCELLED. */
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
 * byte. Input fails with the reason `job.no-terminal`, or `job.ended`, which a reader gets in place of `end`.
 *
 * `destroy()` only detaches, and drops input that the terminal has not taken. A lost link, an edit of the machine
 * (`link.retired`) and a suspend (`sandbox.suspended`) destroy it too: attach again at `cursor`.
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

/** `cursor` counts all the bytes that the job has printed. */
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

export interface FileOptions {
  /** Real paths from NEEDS_APPROVAL. */
  approved?: string[]
  /** Reading outside the workspace needs approval too. */
  guardOutside?: boolean
  /** So does changing a file that programs run unasked, such as git's config. */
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
  /** Fail, with the reason `file.changed`, unless the file still has this `version`. */
  ifVersion?: string
}

type Content = string | Uint8Array | AsyncIterable<Uint8Array>
type MoveOptions = FileOptions & Reported & { overwrite?: boolean }
type RemoveOptions = FileOptions & Reported & { recursive?: boolean }
/** With this option, a call gives its changes, unless the machine's `undo` is off. */
interface Recorded { record: Recording | undefined }

export interface SearchRequest {
  /** A folder or a file. Default: the workspace. */
  path?: string
  /** With a `/` it matches the path below `path`; without, the file's name. */
  glob?: string
  /** A glob for files and folders to leave out. */
  exclude?: string
  /** For `glob` and `exclude`. */
  globIgnoresCase?: boolean
  /** Leaves out what `.gitignore` files name, and virtual environments, unless `path` or `glob` names them. */
  skipIgnored?: boolean
  /** A Perl-compatible regular expression, matched against each line. Without it, files are listed. */
  pattern?: string
  /** How many lines to give before and after each match, up to 20. */
  context?: number // 0
  /** Goes on counting after `maxMatches`, and gives `totals` and `leftOut`. */
  totals?: boolean
  maxMatches?: number // 200
  timeoutMs?: number // 20 000
}

export interface SearchResult {
  /** Paths are relative to the workspace when inside it, else absolute. */
  matches: { path: string, line?: number, text?: string, isContext?: true }[]
  /** The limit that ended the search early. After `time`, the totals are only those so far. */
  stoppedBy?: 'matches' | 'time'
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
  exec(request: ExecRequest, signal?: AbortSignal): Promise<ExecResult>
  /** Those of these programs that are on a command's PATH. Nothing is run. */
  findPrograms(names: string[], signal?: AbortSignal): Promise<string[]>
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
   * confinement, `killJob` still ends it, and so does the end of its sandbox.
   */
  releaseJob(id: string): Promise<void>
  resolve(
    path: string,
    options?: Pick<FileOptions, 'guardAutorun'>,
  ): Promise<{ path: string, zone: 'inside' | 'outside' | 'protected', autorun?: true }>
  read(path: string, options?: FileOptions & { offset?: number, length?: number }): Promise<Uint8Array>
  readStream(path: string, options?: FileOptions & { offset?: number }): AsyncIterable<Uint8Array>
  /** Makes missing parent folders. */
  write(path: string, data: Content, options: WriteOptions & Recorded): Promise<Changes | undefined>
  write(path: string, data: Content, options?: WriteOptions): Promise<void>
  list(path: string, options?: FileOptions): Promise<(FileStat & { name: string })[]>
  /** A part of `list`, which is sorted by name. `foldersFirst` also counts the folders and the regular files. */
  listPage(
    path: string, options: FileOptions & { offset?: number, limit: number, foldersFirst?: boolean },
  ): Promise<{ entries: (FileStat & { name: string })[], total: number, folders?: number, files?: number }>
  search(request: SearchRequest, options?: FileOptions): Promise<SearchResult>
  /** Follows links; one that leads nowhere is a `symlink`. */
  stat(path: string, options?: FileOptions): Promise<FileStat | undefined>
  /** `to` is the new name. Without `overwrite`, an existing one fails with the reason `file.exists`. */
  move(from: string, to: string, options: MoveOptions & Recorded): Promise<Changes | undefined>
  move(from: string, to: string, options?: MoveOptions): Promise<void>
  remove(path: string, options: RemoveOptions & Recorded): Promise<Changes | undefined>
  remove(path: string, options?: RemoveOptions): Promise<void>
  /**
   * Copies a file or a folder to `to` on this machine, which must be a new name. All of it arrives, or nothing. With
   * `guardAutorun`, an approval of one autorun file in it covers the others.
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
