// What a reader receives for each token of an AI SDK route's answer, HTTP's own framing included.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { serve } from '../../tests/support/http'
import { START, startBody } from './jobs'
import { launchPaperclip, READ_OPTIONS, type ReadOptions, type Scope } from './targets'
import { open, request } from './wire'

const TOKENS_PER_SECOND = 100
const TOKENS = 1000

async function writeAnswer(response: ServerResponse): Promise<void> {
  const began = performance.now()
  for (let written = 0; written < TOKENS; written++) {
    await sleep(Math.max(0, began + (written * 1000) / TOKENS_PER_SECOND - performance.now()))
    response.write('data: {"type":"text-delta","id":"0","delta":"word "}\n\n')
  }
  response.end('data: [DONE]\n\n')
}

/** Posts the request, and returns the bytes for each token that came until `lastWords`. */
async function bytesPerToken(origin: string, path: string, body: string, lastWords: string): Promise<string> {
  let last = ''
  const socket = open(Number(new URL(origin).port), (lines) => {
    last = lines || last
    if (lines.includes(lastWords) || lines.includes('"error"')) socket.destroy()
  })
  socket.write(request('POST', path, 'application/json', body))
  await once(socket, 'close')
  if (!last.includes(lastWords)) throw new Error(`The answer is not whole: ${last}`)
  return (socket.bytesRead / TOKENS).toFixed(1)
}

/** From the route itself, then through Paperclip with the page's pace, and without it. */
export async function measureBytes(scope: Scope): Promise<string[]> {
  const route = await serve((asked, response) => void asked.resume().on('end', () => void writeAnswer(response)))
  scope.sockets.push({ destroy: () => void route.stop() })
  const origin = await launchPaperclip(scope, ['--upstream', route.url, '--upstream-kind', 'ai-sdk'])
  const throughPaperclip = (options: ReadOptions): Promise<string> => {
    const body = startBody(`clp_${randomUUID()}`, {}, { input: {} })
    return bytesPerToken(origin, `${START}?${READ_OPTIONS[options]}`, body, '"type":"completed"')
  }
  return Promise.all([
    bytesPerToken(route.url, '/', '{}', '[DONE]'),
    throughPaperclip('paced'),
    throughPaperclip('unpaced'),
  ])
}
