// Every limit, at its value and just past it, with 50 callers at once and the server's memory capped at 2 GiB.
import { setTimeout as sleep } from 'node:timers/promises'
import { signToken } from '../../js/token'
import { byFifty, call, envelopeBody, launchWorker, messageBody, PUBLISH, START, startBody } from './jobs'
import type { Call, Script } from './jobs'
import { launchCapped, type Scope } from './targets'
import { peakMegabytes } from './usage'

const MIB = 1 << 20
const CALLERS = 50
const SECRET = 'a secret that is long enough for HS256'
const FILLER = Buffer.alloc(33 * MIB, 'x')

export interface Limit {
  /** Only where the default would take hours or a large disk. */
  flags?: string[]
  /** Each caller is a user of their own. */
  logins?: boolean
  /** A pattern for what a caller past the limit is told. */
  words: string
  prepare?: (origin: string) => Promise<void>
  /** A caller's requests, of which the last is `over` past the limit: by 0 or 1. */
  calls: (id: string, over: number, number: number) => Call[]
}

/** A body of exactly this size, whose `*` is filled with letters. */
function sized(body: string, bytes: number): (string | Buffer)[] {
  const [before = '', after = ''] = body.split('*')
  return [before, FILLER.subarray(0, bytes - before.length - after.length), after]
}

const start = (id: string, script?: Script, fields?: object): Call => ({
  path: START,
  body: [startBody(id, script, fields)],
})
const hold = (id: string): Call => ({ ...start(id, { hold: true }), headers: { accept: 'application/json' } })
const put = (file: string, part: number, bytes: number): Call => ({
  method: 'PUT',
  path: `/api/v1/clip/files/${file}/${part}`,
  body: [FILLER.subarray(0, bytes)],
})
const file = (fields: object): object => ({ name: 'a', mime_type: 'text/plain', ...fields })
const list = <T>(length: number, item: (index: number) => T): T[] => Array.from({ length }, (_, index) => item(index))
const read = (query: string[]): Call => ({ path: `/api/v1/clip/stream?live=false&${query.join('&')}` })

/** A request of these `options`, as text, which all callers share. */
function withOptions(id: string, options: Buffer): Call {
  const [before = '', after = ''] = startBody(id, {}, { options: '*' }).split('"*"')
  return { path: START, body: [before, options, after] }
}

const VALUES = [0, 1].map((over) =>
  Buffer.from(`{${list(999_993 + over, (index) => `"${index}":"${'x'.repeat(19)}"`)}}`),
)

const SINGLE_LIMITS: Record<string, Limit> = {
  '`--request-bytes`, as a message': {
    words: 'request_bytes',
    calls: (id, over) => {
      const body = startBody(id, {}, { messages: [{ role: 'user', content: '*' }] })
      return [{ path: START, body: sized(body, 32 * MIB + over) }]
    },
  },
  'a million values, in 31 MB of `options`': {
    words: 'most values',
    calls: (id, over) => [withOptions(id, VALUES[over]!)],
  },
  '`--json-depth`': {
    words: 'json_depth',
    calls: (id, over) => [withOptions(id, Buffer.from(`${'{"a":'.repeat(63 + over)}1${'}'.repeat(63 + over)}`))],
  },
  '`--part-bytes`': { words: 'part_bytes', calls: (id, over) => [put(id, 0, 4 * MIB + over)] },
  'parts in a file': { words: 'most parts', calls: (id, over) => [put(id, 9999 + over, 1)] },
  '`--attachment-bytes`': {
    words: 'attachment_bytes',
    prepare: (origin) => byFifty(256, (part) => call(origin, put('large', part, 4 * MIB))),
    calls: (id, over) => [
      start(id, {}, { file_attachments: [file({ file_id: 'large', parts: 256, size: 1024 * MIB + over })] }),
    ],
  },
  'attachments in a request': {
    words: 'more than 1000',
    calls: (id, over) => [start(id, {}, { file_attachments: list(1000 + over, () => file({ data: 'aGk=' })) })],
  },
  "a file's name": {
    words: 'longer than 1024',
    calls: (id, over) => [start(id, {}, { file_attachments: [file({ name: 'n'.repeat(1024 + over), data: '' })] })],
  },
  '`--envelope-bytes`': {
    words: 'envelope_bytes',
    calls: (id, over) => [{ path: PUBLISH, body: sized(envelopeBody(id, '*'), MIB + over) }],
  },
  '`--message-bytes`': {
    words: 'message_bytes',
    calls: (_, over, number) => [
      { path: '/api/v1/clip/channels/chn_a/messages', body: sized(messageBody(number, '*'), 65_536 + over) },
    ],
  },
  '`--max-streams`, each with 1 MiB': {
    words: 'max_streams',
    prepare: (origin) =>
      byFifty(65, (id) => call(origin, { path: PUBLISH, body: sized(envelopeBody(`${id}`, '*'), MIB) })),
    calls: (_, over) => [read(list(64 + over, (id) => `cursor=pc-${id}:0`))],
  },
  'agents on a connection': {
    words: 'number of agents',
    calls: (id, over) => [read([`cursor=chn_${id}:0`, ...list(1024 + over, (agent) => `agent=a${agent}`)])],
  },
  "a job's `result`": {
    words: 'most bytes in a result',
    calls: (id, over) => [start(id, { line: '{"done":true,"result":"*"}', fill: 8 * MIB - 2 + over })],
  },
  "a worker's line": {
    words: '16 MiB',
    calls: (id, over) => [start(id, { line: '{"text":"*"}', fill: 16 * MIB - 12 + 2 * over })],
  },
  '`--output-bytes` 32 MiB': {
    flags: ['--output-bytes', `${32 * MIB}`],
    words: 'output_bytes',
    calls: (id, over) => [start(id, { line: '{"text":"*"}', fill: 65_536, times: 512 + over })],
  },
  '`--job-ms` 3 s': {
    flags: ['--job-ms', '3000'],
    words: 'job_ms',
    calls: (id, over) => [start(id, { hold: over > 0 })],
  },
  '`--max-jobs` and `--max-queued`': {
    words: 'max_queued',
    prepare: (origin) => byFifty(128 + 1024 - CALLERS, (number) => call(origin, hold(`earlier${number}`))),
    calls: (id) => [hold(id)],
  },
  '`--queue-bytes`': {
    words: 'queue_bytes',
    calls: (id) => [
      {
        ...hold(id),
        body: sized(startBody(id, { hold: true }, { options: { a: '*' } }), Math.floor((256 * MIB) / CALLERS)),
      },
    ],
  },
  '`--user-jobs` 4 and `--user-queued` 8': {
    logins: true,
    flags: ['--user-jobs', '4', '--user-queued', '8'],
    words: 'user_queued',
    calls: (id, over) => list(over ? 1 : 12, (job) => hold(`${id}-${job}`)),
  },
  '`--user-bytes` 8 MiB': {
    logins: true,
    flags: ['--user-bytes', `${8 * MIB}`],
    words: 'user_bytes',
    calls: (id, over) => (over ? [put(id, 0, 1)] : [put(id, 0, 4 * MIB), put(id, 1, 4 * MIB)]),
  },
}

const LARGEST = Object.entries(SINGLE_LIMITS).flatMap(([name, limit]) =>
  /request-bytes|million|result|line/.test(name) ? [limit] : [],
)

export const LIMITS: Record<string, Limit> = {
  ...SINGLE_LIMITS,
  'the four largest, mixed': {
    words: LARGEST.map((limit) => limit.words).join('|'),
    calls: (id, over, number) => LARGEST[number % LARGEST.length]!.calls(id, over, number),
  },
}

/** A caller that is told to wait does so, as the client does, unless that is the refusal which the row is about. */
export async function measureLimit(scope: Scope, limit: Limit): Promise<string[]> {
  const flags = [...(await launchWorker(scope)), ...(limit.flags ?? [])]
  const origin = await launchCapped(scope, 2048 * MIB, flags, {
    PAPERCLIP_JWT_SECRET: limit.logins ? SECRET : undefined,
  })
  await limit.prepare?.(origin)
  let waits = 0
  const send = async (request: Call, number: number): Promise<'taken' | 'refused'> => {
    const token = await signToken({ sub: `user${number}`, expiresIn: 3600 }, SECRET)
    const { status, tail } = await call(origin, {
      ...request,
      headers: { ...request.headers, authorization: `Bearer ${token}` },
    })
    if (new RegExp(limit.words).test(tail)) return 'refused'
    if (status < 300 && !tail.includes('"error"')) return 'taken'
    if (status !== 429) throw new Error(`${request.path.slice(0, 50)} answered ${status}: ${tail}`)
    waits++
    await sleep(2000)
    return send(request, number)
  }
  const counts: string[] = []
  for (const [over, expected] of ['taken', 'refused'].entries()) {
    let count = 0
    await byFifty(CALLERS, async (number) => {
      let outcome = ''
      for (const request of limit.calls(`c${over}-${number}`, over, number)) outcome = await send(request, number)
      if (outcome === expected) count++
    })
    counts.push(`${count} of ${CALLERS}`)
  }
  return [...counts, `${waits}`, peakMegabytes(scope.processes).toFixed(0)]
}
