// What the agents and the demo's page agree on. The server holds their messages to `schemas/`.

export const WATCHER = 'watcher'
export const ANALYST = 'analyst'
export const NOTIFIER = 'notifier'

export const CHANNEL = 'chn_default'

/** One session for the whole inbox, so that a page or a notifier that comes later finds all the news. */
export const NEWS_SESSION = 'pc-20270101-5f0c1e7a9b3d4c62a8e4d7b1c09f3a56'

/** The step of a result's trace that is the time from the document's arrival to the start of its analysis. */
export const WAITING_STEP = 'inbox'

/** The payload of `file_changed`. The document itself travels by reference. */
export type Dropped = { name: string; file_path: string }

/** What the analyst publishes to the session. */
export type Outcome =
  | { type: 'file_analysis_result'; data: { name: string; clip_id: string; words: number; terms: string[] } }
  | { type: 'error_report'; name: string; code: string; message: string }

/** What the watcher publishes when the analyst is away. */
export type Delay = { type: 'session_state'; name: string; state: 'delayed' }

export type News = Outcome | Delay
