// Generated from src/protocol/wire/ by: UPDATE_WIRE=1 cargo test -p paperclip-protocol --features wire generated

export type AgentState = 'ready' | 'processing' | 'done' | 'failed'

/** The body of `POST /api/v1/clip/{clip_id}/answer`. */
export type AnswerRequest = {
  question_id: string
  /** Any JSON, `null` too. */
  value: unknown
}

/** A file: either `data`, or the `file_id`, `parts` and `size` of an upload. */
export type Attachment = {
  /** Base64. */
  data?: string
  file_id?: string
  mime_type: string
  name: string
  parts?: number
  size?: number
}

/** The optional body of a cancel. */
export type CancelRequest = {
  /** The attempt to stop. A later one goes on. */
  attempt?: number
}

/** One message of a channel. */
export type ChannelMessage = {
  channel: string
  /** The sender's name for a directed message. Its replays have the same one, in any history of the log. */
  delivery_id?: string
  from: string
  payload?: unknown
  /** The `seq` of the message that this one repeats. */
  replay_of?: number
  /** Added by the server. */
  seq?: number
  /** The sender's own count. */
  sequence_id: number
  /** Unix ms. */
  timestamp: number
  to?: string
  type: string
}

/** A step that is done, or a question that is closed. */
export type Checkpoint = {
  result?: unknown
  step: string
} | {
  ask: string
  /** Absent if the question timed out. */
  value?: unknown
}

/** A piece of a clip's output. */
export type Chunk = {
  /** Base64. */
  chunk: string
  chunk_id: number
  /** Absent for text. */
  kind?: ChunkKind
  mime_type?: string
  /** The JSON item or file goes on in the next chunk. */
  more?: boolean
  name?: string
  size?: number
  /** How many stored frames this one stands for. */
  span?: number
}

export type ChunkKind = 'text' | 'reasoning' | 'json' | 'file'

/** The body of `POST {url}/claim`. */
export type ClaimRequest = {
  /** The claim that has detached the job, for the process that goes on with it. */
  after?: string
  /** A random id of the worker's own. */
  claim: string
  /** How long the worker may be silent, in place of the server's setting. */
  lease_ms?: number
}

/** The answer to a claim. */
export type Claimed = {
  /** In the order in which they were made. */
  checkpoints: Checkpoint[]
  lease_ms: number
  /** It rises each time that the job is sent. */
  run: number
}

/** One message of a session, and the body of `POST /api/agent/publish`. */
export type Envelope = {
  /** Who may read the session, in the first envelope of a publisher that may name one. */
  owner?: string
  paperclip_id: string
  payload: Payload
  /** Added by the server. */
  seq?: number
  /** Unix ms. */
  timestamp: number
  trace?: TraceStep[]
  version: string
}

/** What went wrong, and what a person can do about it. */
export type ErrorBody = {
  code: ErrorCode
  /** From the server, a list of `ErrorDetail`. From a worker, any JSON. */
  details?: unknown
  message: string
  /** The app's own code for the error, such as `PLAN_REQUIRED`, or why a model gave no whole answer. */
  reason?: string
  /** How long to wait before a retry, in ms. */
  retry_after?: number
  suggestion?: string
}

export type ErrorCode = 'VALIDATION_FAILED' | 'CLIP_UNAUTHORIZED' | 'CLIP_NOT_FOUND' | 'CLIP_CONFLICT' | 'CLIP_TOO_LARGE' | 'CLIP_RATE_LIMITED' | 'CLIP_TIMEOUT' | 'CLIP_OOM' | 'OPENCLAW_UNAVAILABLE' | 'CLIP_INTERRUPTED' | 'CLIP_CANCELLED' | 'CLIP_FAILED' | 'CLIP_WRONG_USER' | 'CLIP_PROTOCOL'

/** One bad field of a request. */
export type ErrorDetail = {
  message: string
  /** A JSON Pointer. */
  path: string
}

/** One message of a clip. */
export type Frame = {
  clip_id: string
  expected_chunks?: number
  message?: string
  progress?: number
  seq: number
  /** Unix ms. */
  timestamp: number
} & ({
  attempt: number
  meta?: unknown
  /** The server keeps the clip's request. */
  stored?: boolean
  type: 'handshake'
  version: string
} | {
  type: 'queued'
} | {
  type: 'processing'
} | {
  type: 'progress'
} | Chunk & {
  type: 'streaming'
} | {
  question: Question
  type: 'question'
} | {
  question_id: string
  type: 'answered'
  /** Absent if the question timed out. */
  value?: unknown
} | {
  result?: unknown
  type: 'completed'
} | {
  error: ErrorBody
  type: 'error'
})

/** The `gone` event: the clip is unknown, expired or not the caller's. */
export type GoneEvent = {
  error: ErrorBody
  stream: string
  user?: string
}

/** The answer to `GET /api/v1/clip/hello`. */
export type Hello = {
  heartbeat_ms: number
  limits: Limits
  max_streams: number
  /** Unix ms. */
  time: number
  user?: string
  version: string
}

/** What the server accepts and keeps. */
export type Limits = {
  attachment_bytes: number
  channel_messages: number
  envelope_bytes: number
  frame_bytes: number
  job_ms: number
  json_depth: number
  /** The most rows in a list. A server that leaves it out has no lists. */
  list_rows: number
  message_bytes: number
  output_bytes: number
  part_bytes: number
  request_bytes: number
  retention_ms: number
}

/** A row, or the place that it had in the list before if it has not changed. */
export type ListEntry = number | ListRow

/** One clip of a list. */
export type ListRow = {
  clip_id: string
  /** Unix ms. */
  created_at: number
  meta?: unknown
  /** In whole percents. */
  progress: number
  question?: Question
  /** The stored request, unless it is over 16 KiB. */
  request?: StartRequest
  status: ListStatus
  tags: string[]
}

export type ListStatus = 'queued' | 'processing' | 'streaming' | 'completed' | 'error' | 'cancelled'

/** One turn of a conversation. */
export type Message = {
  content: string
  role: Role
}

/** What an envelope says. */
export type Payload = {
  data?: unknown
  type: string
  [field: string]: unknown
}

/** The `ping` event, sent every heartbeat. */
export type PingEvent = {
  /** The last `seq` of each stream that this connection has sent. */
  heads: Record<string, number>
  /** Unix ms. */
  time: number
}

/** The answer to a posted envelope or channel message. */
export type Published = {
  seq: number
}

/** What a job asks its user. */
export type Question = {
  data: unknown
  id: string
}

/** The body of a 4xx or 5xx answer. */
export type Refusal = {
  error: ErrorBody
}

/** The body of `POST /api/v1/clip/{clip_id}/retry`. */
export type RetryRequest = {
  attempt: number
}

export type Role = 'system' | 'user' | 'assistant'

/** The body of `POST /api/v1/clip/start`. */
export type StartRequest = {
  /** 1 by default, and one higher for each retry. */
  attempt?: number
  /** Cancels the job once it has had no reader for this long. */
  cancel_if_unwatched_ms?: number
  /** Without one the server makes one. */
  clip_id?: string
  file_attachments?: Attachment[]
  /** Any JSON, for a worker. */
  input?: unknown
  /** It may be left out where there is `input`. */
  messages?: Message[]
  /** The app's own data about the clip. The handshake repeats it. */
  meta?: unknown
  model: string
  /** Settings for the model, such as `max_tokens`. */
  options?: Record<string, unknown>
  /** The app's own labels for the clip. */
  tags?: string[]
}

/** The payload of a `state` message. */
export type StateReport = {
  /** The `seq` of the directed message that this report answers. */
  ack?: number
  /** That message's `delivery_id`. */
  ack_id?: string
  agentId: string
  error?: string
  /** The agent has unbound, so its absence is no failure. */
  left?: boolean
  state: AgentState
  /** The agent has that message, but is still busy with an earlier one. */
  waiting?: boolean
}

/** The `sync` event, which comes before a stream's messages. */
export type SyncEvent = {
  /** "0" while a session or channel has no log. */
  epoch: string
  /** The next `seq` sent. */
  from: number
  /** The newest `seq` stored. */
  head: number
  /** A list as it is now, newest first. */
  rows?: ListEntry[]
  /** Each agent's latest `state` message. */
  snapshot?: ChannelMessage[]
  stream: string
  user?: string
}

/** What one service did towards an envelope. */
export type TraceStep = {
  duration_ms?: number
  service: string
  status?: string
}

/** The credential for one run of one clip. It comes as `writer` in the server's request to a worker. */
export type Writer = {
  token: string
  url: string
}

/** The answer to `POST {url}/lines`. */
export type Written = {
  /** How many of this claim's lines are stored. */
  lines: number
}
