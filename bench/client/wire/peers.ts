// The same tokens in each library's own format, with no field that its client can do without.
import { tokenTexts, type Work } from '../work'
import { eventStream, type Answer } from './answer'

const dataEvent = (data: object): string => `data: ${JSON.stringify(data)}\n\n`

/** The UI message stream. */
export function aiSdkAnswer(work: Work): Answer {
  const parts = [
    { type: 'start' },
    { type: 'text-start', id: '0' },
    ...tokenTexts(work).map((delta) => ({ type: 'text-delta', id: '0', delta })),
  ].map(dataEvent)
  const ending = `${dataEvent({ type: 'text-end', id: '0' })}${dataEvent({ type: 'finish' })}data: [DONE]\n\n`
  const headers = { 'x-vercel-ai-ui-message-stream': 'v1' }
  if (work.isUnfinished) return { ...eventStream(parts, work.paceMs, headers), ending }
  return eventStream([...parts, ending], work.paceMs, headers)
}

/** AG-UI events. */
export function tanstackAnswer(work: Work): Answer {
  const [run, messageId] = [{ threadId: 'thread', runId: 'run' }, 'message']
  const events = [
    { type: 'RUN_STARTED', ...run },
    { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' },
    ...tokenTexts(work).map((delta) => ({ type: 'TEXT_MESSAGE_CONTENT', messageId, delta })),
    { type: 'TEXT_MESSAGE_END', messageId },
    { type: 'RUN_FINISHED', ...run, finishReason: 'stop' },
  ]
  return eventStream(events.map(dataEvent), work.paceMs)
}

const offset = (position: number): string => `0000000000000000_${String(position).padStart(16, '0')}`

function durableCatchUp(contentType: string, body: string, isClosed: boolean): Answer {
  const headers = {
    'content-type': contentType,
    'stream-next-offset': offset(body.length),
    'stream-up-to-date': 'true',
    ...(isClosed && { 'stream-closed': 'true' }),
  }
  return { headers, pieces: [Buffer.from(body)] }
}

/** What a reader is told before it follows a live stream that is still empty. */
export const DURABLE_EMPTY = durableCatchUp('application/json', '[]', false)

/** A JSON stream with one message a token: one array for a backlog, and else one batch for each append. */
export function durableAnswer(work: Work): Answer {
  const messages = tokenTexts(work).map((delta) => ({ type: 'text-delta', delta }))
  if (work.isBacklog) return durableCatchUp('application/json', JSON.stringify(messages), true)
  const events = messages.map((message, index) => {
    const end = index === messages.length - 1 && { streamClosed: true }
    const control = { streamNextOffset: offset(index + 3), streamCursor: '1', upToDate: true, ...end }
    return `event: data\n${dataEvent([message])}event: control\n${dataEvent(control)}`
  })
  return eventStream(events, work.paceMs)
}

/** A stream of bare text, which has no place for a status, an error or any other kind of result. */
export function durableTextAnswer(work: Work): Answer {
  return durableCatchUp('text/plain', tokenTexts(work).join(''), true)
}
