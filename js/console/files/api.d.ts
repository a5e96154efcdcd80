// What the Files and Changes tabs and the server say to each other.
import type { Change, ChangeSet, FileStat, UndoResult } from '../../..'

/** A machine, and on one with a sandbox or a folder for each conversation, which. */
export interface Site { name: string, conversationId?: string }

/** What the operator has confirmed, after a failure that asked for it. */
export interface Consent {
  /** From NEEDS_APPROVAL. */
  approved?: string[]
  /** After `undo.not-covered`. */
  acceptsLoss?: boolean
  /** After `file.exists`. */
  overwrite?: boolean
}

export type AtPath = Site & Consent & { path: string }

export interface Folder {
  /** Both are real paths. */
  path: string
  root: string
  entries: (FileStat & { name: string })[]
  total: number
}

export type OpenedFile = Pick<FileStat, 'size' | 'mtimeMs' | 'version'> & (
  /** With `isCut`, the text is only the file's start. `encodings` are those that it can be opened in. */
  | { kind: 'text', text: string, isCut: boolean, encoding: string, encodings: string[] }
  | { kind: 'picture', mime: string }
  | { kind: 'binary' }
)

/** `owner` comes from the bot's own records, so a set that another plugin made has none. */
export interface SetRow extends Omit<ChangeSet, 'by' | 'conversationId'> { owner?: string, conversationId?: string }

export type Comparison =
  | { kind: 'text', before: string, after: string }
  /** `gone`: one side is no longer anywhere. */
  | { kind: 'same' | 'binary' | 'large' | 'gone', beforeSize?: number, afterSize?: number }

type OfSet = Site & Consent & { id: string }

export interface FileMethods {
  /** The conversations that have a sandbox or a folder there, the latest first. */
  conversationsOn: [{ name: string }, string[]]
  wakeSandbox: [Required<Site>, void]
  /** Where a link, or with `isTyped` what the operator typed, leads from a folder. */
  findPath: [AtPath & { from: string, isTyped?: boolean }, { path: string, type: FileStat['type'] }]
  listFolder: [AtPath & { offset: number, limit: number }, Folder]
  openFile: [AtPath & { encoding?: string }, OpenedFile]
  /** Without `version` the file is new. Nothing is saved if a line is `unencodable`. */
  saveFile: [
    AtPath & { text: string, version?: string, encoding?: string },
    { unencodable?: { line: number, encoding: string } },
  ]
  moveFile: [AtPath & { to: string }, void]
  removeFile: [AtPath, void]
  /** Its first step has a link in `detail`, and the others the progress. It lasts until the link has been read. */
  downloadFile: [AtPath, void]
  changeSets: [Site & { offset: number, limit: number }, { sets: SetRow[], total: number, heldBytes: number }]
  changesIn: [OfSet & { offset: number, limit: number }, { changes: Change[], total: number }]
  compareChange: [OfSet & Pick<Change, 'path' | 'change'>, Comparison]
  undoSet: [OfSet & { path?: string }, UndoResult]
  releaseSet: [OfSet, { freedBytes: number }]
}

export interface FileEndpoints {
  /** The bytes of a file that `openFile` called a picture. */
  picture: AtPath
  /** Takes exactly `size` bytes, and ends once they are the file. */
  upload: AtPath & { size: number }
}
