import type { CacheStatus, ClipRow, ClipStatus, Connection, UploadProgress } from '../bridge/boundary'
import type { PaperclipError } from '../error'
import type { CacheStrategy } from '../options'
import type { Attachment, Message, Question, StartRequest } from '../wire'

export interface ClipRequest extends Omit<StartRequest, 'file_attachments' | 'attempt'> {
  file_attachments?: readonly (Blob | Attachment)[]
}

/** What was asked, without file contents. */
export interface RequestSummary extends Omit<ClipRequest, 'file_attachments'> {
  /** Empty if the request had none. */
  messages: Message[]
  file_attachments?: Omit<Attachment, 'data'>[]
}

export interface ClipOptions {
  cacheStrategy?: CacheStrategy
  /** Default `true`: a job that meets a temporary failure before any output is started again. */
  autoRetry?: boolean
}

export interface FileData {
  name: string
  mimeType: string
  size: number
  blob: Blob
}

export type BuiltInChunk =
  { type: 'text'; data: string } | { type: 'reasoning'; data: string } | { type: 'file'; data: FileData }

/** One item of a result. `data` is a string for `text` and `reasoning`, and `FileData` for `file`. */
export interface Chunk {
  type: string
  data: unknown
  /** As the job sent it. No two items of one type share it. */
  id?: string | number
}

/** What has just arrived: new text, a whole item, or with `append` the new rows of the item with that `id`. */
export type Delta<C = Chunk> = C & { append?: true }

export interface ClipState<C = Chunk> {
  status: ClipStatus
  clipId: string | null
  /** From 0 to 100. It falls only when the job begins again or goes back to a checkpoint. */
  progress: number
  message: string | null
  result: unknown
  meta: unknown
  /** If another device started the clip, it is `null` until the server has sent it. */
  request: RequestSummary | null
  /** What the job is waiting to be told. */
  question: Question | null
  /** Why the server did not take the last answer, such as that another came first. The next question clears it. */
  answerError: PaperclipError | null
  text: string
  reasoning: string
  chunks: readonly C[]
  error: PaperclipError | null
  retry: () => void
  /** `retry()` would run the job again, or read on where only the reading had stopped. */
  canRetry: boolean
  /** When an automatic retry is due, in Unix ms. */
  retryAt: number | null
  /** The server has yet to confirm a start, a cancel or an answer, or an automatic retry is due. */
  pending: boolean
  /** The job is over, and no automatic retry is due. */
  ended: boolean
  /** The clip has been removed, in this tab or another. The status is then `idle`, and the content is empty. */
  removed: boolean
  connection: Connection
  /** What has kept the client from the server for a while. It goes on trying. */
  connectionError: PaperclipError | null
  /** Unfinished, and not confirmed by the server for 30 s. */
  stale: boolean
  /** Being read from the cache. */
  restoring: boolean
  /** The bytes `sent` of the `total`, while large files go up. */
  upload: UploadProgress | null
}

/** Called for what comes from the server, not for what is restored from the cache. */
export interface ClipCallbacks<C = Chunk> {
  onChunk?: (chunk: Delta<C>) => void
  onComplete?: (state: ClipState<C>) => void
  /** Not called while an automatic retry is due. */
  onError?: (error: PaperclipError, state: ClipState<C>) => void
  /** The job has gone back, so what `onChunk` was given is void. `state` keeps it until the new content catches up. */
  onReset?: () => void
}

export interface ClipSummary extends Omit<ClipRow, 'meta' | 'listsRequest'> {
  meta: unknown
  /** `null` if it is not stored, or if it is over 16 KiB. */
  request: RequestSummary | null
}

export interface ClipListOptions {
  /** Default `'cache'`: the clips that this browser holds. The server has all of the user's, from any device. */
  from?: 'cache' | 'server'
  /** Only the clips that were started with this among their `tags`. */
  tag?: string
  /** From the server it is 50 by default, and 1,000 at most. */
  limit?: number
}

export interface ServerClipSummary extends ClipSummary {
  /** What the job is waiting to be told. */
  question: Question | null
  /** The cache holds the clip, as far as it has been read. */
  cached: boolean
}

/** The user's clips, newest first, and how current they are. */
export interface ServerClips extends ReadonlyArray<ServerClipSummary> {
  /** Neither the server nor the last copy has given this list yet. It may show the rows of another limit meanwhile. */
  readonly loading: boolean
  /** Unless it is `'live'`, the rows are the last copy. */
  readonly connection: Connection
  /** Why the list cannot be read, or what has kept the client from the server for a while. */
  readonly error: PaperclipError | null
}

export interface ClientState {
  cacheStatus: CacheStatus
  /** `disconnect()` is in force. */
  disconnected: boolean
}

/** A value that changes. A snapshot is immutable, and stays the same object until there is a change. */
export interface Source<T> {
  getSnapshot: () => T
  /** What to render on a server and while hydrating. */
  getServerSnapshot: () => T
  subscribe: (listener: () => void) => () => void
}
