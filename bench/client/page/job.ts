/** What Node tells a client about its one run. */
export interface Job {
  clipId: string
  /** The client's name in clients.ts. */
  client: string
  isBacklog?: boolean
  /** The real server's address, for rows that use it. */
  server?: string
  /** How many messages or jobs there are. */
  count?: number
  /** The result is laid out and painted. Otherwise it is in a hidden element. */
  isShown?: boolean
  /** The run ends once the text is this long, although the job may go on. */
  textLength?: number
  /** The page starts the job by itself, this long after it has appeared. */
  clickAfterMs?: number
}

export interface Times {
  /** From the job's start, or else from the page's navigation, until the whole result was in the DOM. */
  wallMs: number
  /** The same from the navigation, if the page started the job by itself. */
  visitMs?: number
}

export interface Outcome {
  digest: string
  wasmBytes: number
}

/** The steps of a run, as `window.bench`. Only `run` is timed. */
export interface Bench {
  /** Waits until the page has loaded whatever it loads by itself. */
  prepare(): Promise<void>
  /** Starts the job, unless the page does that by itself or was reloaded. */
  run(): Promise<Times>
  outcome(): Promise<Outcome>
  cleanUp(): Promise<void>
}

export const sessionIdOf = ({ clipId }: Job): string => `pc-20270102-${clipId.slice(4).replaceAll('-', '')}`
export const channelOf = ({ clipId }: Job): string => `chn_${clipId}`
