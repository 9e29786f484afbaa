import type { Hello, StartRequest } from '../wire'
import { TestChannel } from './channel'
import { FRAME_BYTES, type TestClip } from './clip'
import { HEARTBEAT_MS } from './connection'
import { mayBeIn, parseCursor, type Cursor } from './cursor'
import { Failure, invalid } from './errors'
import { fingerprint } from './fingerprint'
import { Answer, type IncomingRequest } from './http'
import { Jobs } from './jobs'
import { MAX_LIST_ROWS } from './list'
import { asStored, kindOf, Logs, VERSION } from './log'
import { Network } from './network'
import { checkId, validate } from './validation'

const MAX_STREAMS = 64

/** The real server's defaults. They are stated, since the client splits uploads by them, but not enforced. */
const LIMITS: Hello['limits'] = {
  frame_bytes: FRAME_BYTES,
  request_bytes: 32 << 20,
  part_bytes: 4 << 20,
  attachment_bytes: 1 << 30,
  envelope_bytes: 1 << 20,
  message_bytes: 64 << 10,
  json_depth: 64,
  output_bytes: 1 << 30,
  job_ms: 2 * 3_600_000,
  channel_messages: 10_000,
  retention_ms: 7 * 86_400_000,
  list_rows: MAX_LIST_ROWS,
}

/** Event names that mean something else to an `EventSource`. */
const RESERVED_TYPES = ['sync', 'ping', 'gone', 'error', 'open']

const DOWNLOAD_HEADERS = {
  'content-type': 'application/octet-stream',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
}

/** It gets the path's variable parts after the request. One that returns nothing answers 204. */
type Handler = (request: IncomingRequest, ...parts: string[]) => Answer | void | Promise<void>

/** The protocol's endpoints, and the state behind them. */
export class Endpoints {
  readonly logs = new Logs()
  readonly jobs = new Jobs(this.logs)
  readonly network = new Network(this.logs)
  /** Each refuses one start. */
  readonly refusals: Failure[] = []
  private readonly channels = new Map<string, TestChannel>()

  private readonly routes: [methods: string[], path: RegExp, handler: Handler][] = [
    [['GET'], /^\/api\/v1\/clip\/hello$/, this.hello],
    [['POST'], /^\/api\/v1\/clip\/start$/, this.start],
    [['GET', 'POST'], /^\/api\/v1\/clip\/stream$/, this.stream],
    [['POST'], /^\/api\/v1\/clip\/([^/]+)\/cancel$/, this.cancel],
    [['POST'], /^\/api\/v1\/clip\/([^/]+)\/retry$/, this.retry],
    [['POST'], /^\/api\/v1\/clip\/([^/]+)\/answer$/, this.answerQuestion],
    [['GET'], /^\/api\/v1\/clip\/([^/]+)\/request$/, this.storedRequest],
    [['GET'], /^\/api\/v1\/clip\/([^/]+)\/attachments\/([^/]+)$/, this.attachment],
    [['DELETE'], /^\/api\/v1\/clip\/([^/]+)$/, this.erase],
    [['PUT'], /^\/api\/v1\/clip\/files\/([^/]+)\/([^/]+)$/, this.upload],
    [['POST'], /^\/api\/v1\/clip\/channels\/([^/]+)\/messages$/, this.send],
    [['POST'], /^\/api\/agent\/publish$/, this.publish],
    [['GET'], /^\/api\/agent\/stream$/, this.sessionStream],
  ]

  async answer(request: IncomingRequest): Promise<Answer> {
    const headers = { 'paperclip-protocol': VERSION, ...(request.method === 'GET' && { vary: '*' }) }
    try {
      return (await this.route(request)).withHeaders(headers)
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown
      return Answer.json(thrown.status, { error: thrown.error }).withHeaders(headers)
    }
  }

  channel(name: string): TestChannel {
    const channel = this.channels.get(name) ?? new TestChannel(this.logs.open(name))
    this.channels.set(name, channel)
    return channel
  }

  private async route(request: IncomingRequest): Promise<Answer> {
    for (const [methods, path, handler] of this.routes) {
      const parts = path.exec(request.path)?.slice(1)
      if (!parts) continue
      if (methods.includes(request.method)) return (await handler.call(this, request, ...parts)) ?? new Answer(204)
      throw new Failure('VALIDATION_FAILED', { message: `This endpoint does not take ${request.method}.` }, 405)
    }
    throw new Failure('CLIP_NOT_FOUND', { message: `The test server has no ${request.path}.` })
  }

  private hello(): Answer {
    const time = Date.now()
    const hello: Hello = {
      version: VERSION,
      time,
      heartbeat_ms: HEARTBEAT_MS,
      max_streams: MAX_STREAMS,
      limits: LIMITS,
    }
    return Answer.json(200, hello)
  }

  private start(request: IncomingRequest): Answer {
    const retries = request.flag('retries', false)
    const { id } = this.accept(validate('StartRequest', request.json()))
    const headers = { 'x-clip-id': id }
    if (request.acceptsOnlyJson) return Answer.json(202, { clip_id: id }).withHeaders(headers)
    return this.network.stream({ cursors: [{ id, seq: 0 }], live: true, retries }, request.signal).withHeaders(headers)
  }

  private accept(request: StartRequest): TestClip {
    const refusal = this.refusals.shift()
    if (refusal) throw refusal
    return this.jobs.start(request)
  }

  private stream(request: IncomingRequest): Answer {
    const texts = request.query.getAll('cursor')
    const lastEventId = texts.length === 1 ? request.header('last-event-id') : undefined
    const cursors = texts.map((text) => parseCursor(text, lastEventId))
    if (cursors.length > MAX_STREAMS) {
      throw new Failure('CLIP_TOO_LARGE', { message: `A connection carries at most ${MAX_STREAMS} streams.` })
    }
    if (cursors.length === 0 || new Set(cursors.map(({ id }) => id)).size < cursors.length) {
      throw invalid('/cursor', 'The request needs one cursor for each stream.')
    }
    const retries = request.flag('retries', false)
    if (cursors.length === 1 && cursors.every((cursor) => this.isAtEnd(cursor, retries))) return new Answer(204)
    return this.network.stream(
      { cursors, live: request.flag('live', true), retries, list: this.jobs.list },
      request.signal,
    )
  }

  private isAtEnd(cursor: Cursor, retries: boolean): boolean {
    const log = this.logs.find(cursor.id)
    return !!log?.isOver(retries) && cursor.seq === log.messages.length && mayBeIn(cursor, log.epoch)
  }

  private sessionStream(request: IncomingRequest): Answer {
    const id = request.query.get('pc_id') ?? ''
    checkId('pc_id', id)
    if (kindOf(id) !== 'session') throw invalid('/pc_id', "A session's id begins with pc-.")
    const cursors = [parseCursor(id, request.header('last-event-id'))]
    return this.network.stream({ cursors, live: request.flag('live', true), named: true }, request.signal)
  }

  private cancel(request: IncomingRequest, id = ''): void {
    this.jobs.cancel(id, validate('CancelRequest', request.json() ?? {}).attempt)
  }

  private retry(request: IncomingRequest, id = ''): Answer {
    const { attempt } = validate('RetryRequest', request.json())
    const stored = this.jobs.stored(id).request
    this.accept({ ...stored, clip_id: id, attempt })
    return Answer.json(202, { clip_id: id })
  }

  private answerQuestion(request: IncomingRequest, id = ''): void {
    const { question_id, value } = validate('AnswerRequest', request.json())
    this.jobs.stored(id).answer(question_id, value)
  }

  private storedRequest(_: IncomingRequest, id = ''): Answer {
    return Answer.json(200, this.jobs.storedRequest(id))
  }

  private attachment(_: IncomingRequest, id = '', index = ''): Answer {
    if (!/^\d+$/.test(index)) throw invalid('', 'The attachments of a clip are numbered from 0.')
    const file = this.jobs.stored(id).request.file_attachments?.[Number(index)]
    const bytes = file && this.jobs.uploads.read(file)
    if (!bytes) throw new Failure('CLIP_NOT_FOUND', { message: `The clip ${id} has no attachment ${index}.` })
    return new Answer(200, DOWNLOAD_HEADERS, bytes)
  }

  private erase(_: IncomingRequest, id = ''): void {
    this.jobs.erase(id)
  }

  private async upload(request: IncomingRequest, fileId = '', part = ''): Promise<void> {
    checkId('file_id', fileId)
    if (!/^\d+$/.test(part)) throw invalid('', 'The parts of an upload are numbered from 0.')
    this.jobs.uploads.put(fileId, Number(part), await request.bytes())
  }

  private send(request: IncomingRequest, name = ''): Answer {
    const message = validate('ChannelMessage', request.json())
    const { channel, from, type, sequence_id, timestamp } = message
    if (channel !== name) throw invalid('/channel', 'channel differs from the channel in the URL.')
    if (from === 'paperclip') throw invalid('/from', "paperclip is the server's own name.")
    if (type === 'state' && validate('StateReport', message.payload, '/payload').agentId !== from) {
      throw invalid('/payload/agentId', `${from} may report only its own state.`)
    }
    const post = (): number => this.channel(name).post(asStored(message, 'channel'))
    return Answer.json(200, { seq: this.logs.open(name).once(`${from} ${sequence_id} ${timestamp}`, post) })
  }

  private publish(request: IncomingRequest): Answer {
    const envelope = validate('Envelope', request.json())
    const { type } = envelope.payload
    if (RESERVED_TYPES.includes(type)) throw invalid('/payload/type', `The type ${type} is reserved.`)
    const log = this.logs.open(envelope.paperclip_id)
    const stored = asStored(envelope, 'paperclip_id')
    return Answer.json(200, { seq: log.once(fingerprint(stored), () => log.append(stored)) })
  }
}
