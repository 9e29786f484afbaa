import type { Job } from './job'

export const PROMPT = 'Summarise the report.'

export function requestOf({ clipId }: Job) {
  return { clip_id: clipId, model: 'bench', messages: [{ role: 'user' as const, content: PROMPT }] }
}

const READ_AS_USUAL = ['floor', 'node-floor', 'plain-usual']

let buffer = new ArrayBuffer(1 << 20)

/** Starts the job with `fetch` alone, and hands over each network read. */
export async function readJob(job: Job, onRead: (bytes: Uint8Array) => void, baseUrl = ''): Promise<void> {
  const response = await fetch(`${baseUrl}/api/v1/clip/start?merge=true`, {
    method: 'POST',
    headers: { accept: 'text/event-stream', 'content-type': 'application/json' },
    body: JSON.stringify(requestOf(job)),
  })
  const reader = READ_AS_USUAL.includes(job.client) ? undefined : reusingReader(response)
  if (!reader) {
    const reader = response.body!.getReader()
    for (let read = await reader.read(); !read.done; read = await reader.read()) onRead(read.value)
    return
  }
  // One buffer for all reads is cheaper than a new one for each.
  for (;;) {
    const { done, value } = await reader.read(new Uint8Array(buffer))
    buffer = value!.buffer
    if (done) return
    onRead(value)
  }
}

/** WebKit has none. */
function reusingReader({ body }: Response): ReadableStreamBYOBReader | undefined {
  try {
    return body!.getReader({ mode: 'byob' })
  } catch {
    return undefined
  }
}

/** The row's work as it is, for a client that has to have it before the run. */
export function fetchWork(): Promise<Response> {
  return fetch('/api/work')
}
