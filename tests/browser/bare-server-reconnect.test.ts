import { expect } from 'vitest'
import { base64, events } from '../support/frames'
import { answerWith, plainNotFound } from '../support/gateway'
import { rig } from './rig'

const test = rig({ mode: 'production' })

const request = { model: 'any', messages: [{ role: 'user', content: 'Go' }] }
const handshake = { clip_id: 'clp_theirs', seq: 1, type: 'handshake' }
const chunk = { clip_id: 'clp_theirs', seq: 2, type: 'streaming', chunk: base64('partial') }

test.for([
  { transport: 'fetch', type: undefined, text: 'partial' },
  { transport: 'fetch', type: 'text/event-stream', text: '' },
  { transport: 'fetch', type: 'text/event-stream', text: 'partial' },
  { transport: 'eventsource', type: undefined, text: '' },
  { transport: 'eventsource', type: 'text/event-stream', text: '' },
])(
  'a clip ends when a bare server answers its reconnect with 204: %o',
  async ({ transport, type, text }, { open, proxy }) => {
    const answers = {
      start: answerWith(200, 'text/event-stream', events(handshake, ...(text ? [chunk] : []))),
      stream: answerWith(204, type),
    }
    proxy.intercept = ({ endpoint, response }) => !!(answers[endpoint] ?? plainNotFound)(response)
    const tab = await open({ transport })
    await tab.start(request)
    await tab.shows({ status: 'error', error: { code: 'CLIP_INTERRUPTED' }, text, retryAt: null, connection: 'idle' })
    expect(proxy.to('start')).toHaveLength(1)
  },
)
