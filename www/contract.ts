// What the demo's page and its backend agree on.

/** The demo has one user, whom every browser on this machine is signed in as. */
export const OWNER = 'demo'

export const REPORT_MODEL = 'report'
export const CHAT_MODEL = 'chat'

/** The `reason` of an error that another document would mend, and a retry would not. */
export const UNREADABLE = 'UNREADABLE_DOCUMENT'

export const SHARE_DAYS = 7

export interface ReportInput {
  /** Whether the job pauses between pieces, so that a person can watch it. */
  slow: boolean
  /** Whether it asks which term to quote. */
  asks: boolean
}

export interface ReportMeta {
  title: string
  /** What the page could not read of the document. */
  note?: string
}

/** The answer is one of `terms`, or `null` for none. */
export interface TermQuestion {
  text: string
  terms: string[]
}

export interface TermCount {
  term: string
  count: number
}

export interface ChartPoint {
  position: number
  counts: Record<string, number>
}

export interface Quotes {
  term: string
  sentences: string[]
}

export interface Totals {
  words: number
  unique_words: number
  sentences: number
  bytes: number
}

/** The backend's endpoints under `/demo/`, with what each answers. */
export interface Endpoints {
  token: { token: string }
  share: { token: string }
  restart: { pid: number }
  model: { connected: boolean }
}
