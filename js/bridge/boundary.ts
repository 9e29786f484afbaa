// Generated from src/boundary/ by: UPDATE_WIRE=1 cargo test --workspace --lib generated
import type { ErrorBody } from '../wire'

/** The JSON text of a `T`. */
export type JsonText<T> = string & { readonly parsed?: T }

export type Config = { 
/**
 * The client belongs to one user for good.
 */
hasScope: boolean, 
/**
 * The cache may hold something of this client's, also before the client has used it.
 */
hasCache: boolean, 
/**
 * The client runs in a page, where an open connection keeps no process alive.
 */
isPage: boolean, usesEventSource: boolean, maxEventBytes: number, maxCacheBytes: number, maxCacheAgeMs: number, 
/**
 * For the jitter of backoffs, and for the ids of deliveries.
 */
seed: number, };

export type StreamKind = "clip" | "session" | "channel" | "list";

/**
 * A command that has no answer.
 */
export type Command = "activateCache" | { "open": { id: string, kind: StreamKind, isCached: boolean, } } | { "watch": string } | { "unwatch": string } | { "forget": string } | { "cancel": string } | { "retry": string } | { "answer": { id: string, questionId: string, value: string, } } | { "setKey": { key: string, id: string | null, } } | { "restoreKey": string } | { "listen": { agent: AgentAddress, types: Array<string>, } } | { "finish": { agent: AgentAddress, work: number, error: string | null, } } | { "setDisconnected": boolean } | { "cacheChanged": string | null } | { "removed": string } | { "userSeen": string } | "clear";

/**
 * A command whose promise the engine settles.
 */
export type Call = { "listClips": ClipQuery } | { "pin": string } | { "unpin": string } | { "remove": string } | { "delete": string } | { "publish": { id: string, payload: string, trace: string | null, } } | { "bind": { agent: AgentAddress, signs: boolean, } } | { "say": { agent: AgentAddress, target: string | null, kind: string, payload: string, } } | { "unbind": AgentAddress };

export type AgentAddress = { channel: string, id: string, };

/**
 * Which of the cached clips to list.
 */
export type ClipQuery = { limit: number, tag: string | null, 
/**
 * The clips of a server's list. Only these are listed then, with the starts that have yet to reach the server.
 */
ids: Array<string> | null, };

/**
 * What the engine needs to know of a start request. The request itself and its files stay outside wasm memory.
 */
export type PreparedStart = { id: string, isCached: boolean, autoRetry: boolean, tags: Array<string>, summaryBytes: number, requestBytes: number, 
/**
 * The id and size of each file that is too large to go inline.
 */
files: Array<[string, number]>, };

export type Event = { "type": "reset", id: string, staysShown: boolean, } | { "type": "caughtUp", id: string, } | { "type": "requestFetched", id: string, request: JsonText<unknown>, } | { "type": "changed", id: string, fields: Array<Field>, isRestored: boolean, } | { "type": "dropped", id: string, isRemoved: boolean, } | { "type": "settled", promise: number, outcome: Outcome, } | { "type": "keyRestored", key: string, id: string | null, } | { "type": "cacheStatusChanged", status: CacheStatus, } | { "type": "cacheWritten", id: string, } | { "type": "removed", id: string, } | { "type": "clipsChanged" } | { "type": "userKnown", user: string, } | { "type": "userChanged", user: string, isOwner: boolean, };

/**
 * One field of a stream's state. Sessions, channels and lists have only the first five.
 */
export type Field = { "connection": Connection } | { "connectionError": JsonText<ErrorBody> | null } | { "error": JsonText<ErrorBody> | null } | { "stale": boolean } | { "restoring": boolean } | { "clipId": string } | { "status": ClipStatus } | { "pending": boolean } | { "ended": boolean } | { "progress": number } | { "message": string | null } | { "meta": JsonText<unknown> | null } | { "result": JsonText<unknown> | null } | { "canRetry": boolean } | { "retryAt": number | null } | { "upload": UploadProgress | null } | { "question": ShownQuestion | null } | { "answerError": JsonText<ErrorBody> | null };

export type Connection = "idle" | "connecting" | "live" | "reconnecting" | "offline";

export type ClipStatus = "idle" | "starting" | "queued" | "processing" | "streaming" | "completed" | "error" | "cancelled";

/**
 * In bytes.
 */
export type UploadProgress = { sent: number, total: number, };

export type ShownQuestion = { id: string, data: JsonText<unknown> | null, };

export type CacheStatus = "off" | "ready" | "unavailable" | "full" | "damaged";

/**
 * How a `Call` has ended.
 */
export type Outcome = { "type": "done" } | { "type": "failed", error: JsonText<ErrorBody>, } | { "type": "tripped" } | { "type": "clips", rows: Array<ClipRow>, };

/**
 * A cached clip, as it is listed.
 */
export type ClipRow = { clipId: string, status: ClipStatus, progress: number, meta: JsonText<unknown> | null, 
/**
 * Unix ms.
 */
createdAt: number, 
/**
 * Bytes in the cache.
 */
size: number, pinned: boolean, tags: Array<string>, 
/**
 * The cache has the request, and it is small enough to be listed.
 */
listsRequest: boolean, };

export type Diagnostics = { streams: Array<StreamDiagnostics>, cache: CacheDiagnostics, wasmBytes: number, };

export type CacheDiagnostics = { status: CacheStatus, bytes: number, };

export type StreamDiagnostics = { id: string, kind: StreamKind, seq: number, epoch: string, frames: number, 
/**
 * Unix ms.
 */
lastFrameAt: number, gaps: number, duplicates: number, clockSkews: number, reconnects: number, connection: Connection, };

export type HttpRequest = { method: string, path: string, accept: Accept, 
/**
 * The user that a write is for. The server refuses it for anyone else.
 */
user: string | null, body: Body, };

export type Accept = "json" | "stream" | "eventSource";

export type Body = { "type": "none" } | { "type": "json", json: string, signer: AgentAddress | null, } | { "type": "start", id: string, attempt: number, partBytes: number, } | { "type": "part", id: string, file: number, start: number, end: number, };

/**
 * Why a request got no answer.
 */
export type SendFailure = { "network": string } | { "invalid": { message: string, suggestion: string, } } | "requestLost" | "fileLost";
