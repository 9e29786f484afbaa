import type { ListRow, StartRequest } from '../wire'
import { TestClip, type TestRequest } from './clip'
import { clipNotFound, Failure, invalid } from './errors'
import { fingerprint } from './fingerprint'
import { rowOf, type ListQuery } from './list'
import { kindOf, type Logs } from './log'
import { Uploads } from './uploads'
import { checkId, knownFields } from './validation'

export type Script = (clip: TestClip) => unknown

const ENDPOINTS = ['hello', 'start', 'stream', 'files']

/** A clip's present attempt. */
interface Entry {
  clip: TestClip
  /** Of the first attempt, in Unix ms. */
  createdAt: number
  /** Of the request that the id belongs to. It is absent until a client has sent one. */
  fingerprint?: string
  /** A cancel made this attempt, and the start that it overtook has not come yet. */
  awaitsStart?: boolean
}

function hasRequest({ awaitsStart, fingerprint }: Entry): boolean {
  return !awaitsStart || !!fingerprint
}

function checkClipId(id: string): void {
  checkId('clip_id', id)
  if (kindOf(id) !== 'clip' || ENDPOINTS.includes(id)) throw invalid('/clip_id', `${id} cannot be the id of a clip.`)
}

function fingerprintOf(request: StartRequest): string {
  return fingerprint({ ...knownFields('StartRequest', request), clip_id: undefined, attempt: undefined })
}

/** The server's rules for starting, joining, retrying, cancelling and erasing clips. */
export class Jobs {
  script?: Script
  /** Every attempt that the client has started. */
  readonly started: TestClip[] = []
  readonly uploads = new Uploads()
  private readonly entries = new Map<string, Entry>()
  private taken = 0
  private unnamed = 0

  constructor(private readonly logs: Logs) {}

  /** The clip with this id, or a new one that no client of this test has started. */
  findOrCreate(id?: string, request: Partial<StartRequest> = {}): TestClip {
    return this.entries.get(id ?? '')?.clip ?? this.create({ model: 'test', messages: [], ...request, clip_id: id })
  }

  /** The clip with this id, if its request is known. It is not while only a cancel has named the id. */
  stored(id: string): TestClip {
    checkClipId(id)
    const known = this.entries.get(id)
    if (!known || !hasRequest(known)) throw clipNotFound(id)
    return known.clip
  }

  /** The request as its owner is shown it. */
  storedRequest(id: string): StartRequest {
    const { clip_id, attempt, file_attachments, ...fields } = knownFields('StartRequest', this.stored(id).request)
    const files = file_attachments?.map((file) => {
      return { name: file.name, mime_type: file.mime_type, size: file.size ?? this.uploads.read(file)?.length }
    })
    return { ...fields, file_attachments: files?.length ? files : undefined } as StartRequest
  }

  readonly list = ({ tag, limit }: ListQuery): ListRow[] => {
    const entries = [...this.entries.values()].filter((each) => !tag || each.clip.request.tags?.includes(tag))
    const newest = entries.filter(hasRequest).reverse().slice(0, limit)
    return newest.map(({ clip: { id }, createdAt }) =>
      rowOf(id, createdAt, this.logs.open(id).messages, this.storedRequest(id)),
    )
  }

  start(sent: StartRequest): TestClip {
    if (sent.messages == null && sent.input == null) throw invalid('/messages', 'The server needs messages or input.')
    const request = { ...sent, messages: sent.messages ?? [] }
    if (request.clip_id != null) checkClipId(request.clip_id)
    const known = this.entries.get(request.clip_id ?? '')
    if (known && this.joins(known, request)) return known.clip
    this.uploads.check(request.file_attachments ?? [])
    const clip = this.create(request, { fingerprint: fingerprintOf(request) })
    this.announce(clip)
    void this.run(clip)
    return clip
  }

  async next(): Promise<TestClip> {
    const index = this.taken++
    while (!this.started[index]) await this.logs.changed()
    return this.started[index]
  }

  cancel(id: string, asked?: number): void {
    checkClipId(id)
    const known = this.entries.get(id)
    const attempt = asked ?? known?.clip.attempt ?? 1
    if (known) {
      if (attempt < known.clip.attempt) return
      known.clip.cancel()
      if (attempt === known.clip.attempt || known.clip.completed) return
    }
    // The cancel has overtaken its start, which will find this attempt and join it.
    const request = { model: 'test', messages: [], ...known?.clip.request, meta: undefined, clip_id: id, attempt }
    this.create(request, { fingerprint: known?.fingerprint, awaitsStart: true }).cancel()
  }

  erase(id: string): void {
    checkClipId(id)
    const clip = this.entries.get(id)?.clip
    if (!clip) throw clipNotFound(id)
    clip.cancel()
    this.uploads.erase(clip.request.file_attachments ?? [])
    this.entries.delete(id)
    this.logs.remove(id)
  }

  /** Whether the present attempt answers this start, as opposed to a retry. */
  private joins(known: Entry, request: TestRequest): boolean {
    const { clip } = known
    if (known.fingerprint && known.fingerprint !== fingerprintOf(request)) {
      throw new Failure('CLIP_CONFLICT', { message: `The id ${clip.id} is in use for another request.` })
    }
    const attempt = request.attempt ?? 1
    if (attempt > clip.attempt && (!clip.ended || clip.completed)) {
      throw new Failure('CLIP_CONFLICT', { message: 'A retry is allowed only after the clip has failed.' })
    }
    if (attempt === clip.attempt && known.awaitsStart) {
      known.awaitsStart = false
      clip.request = request
      this.announce(clip)
    }
    return attempt <= clip.attempt
  }

  private create(request: TestRequest, entry?: Omit<Entry, 'clip' | 'createdAt'>): TestClip {
    const clip = new TestClip(this.logs.create(request.clip_id ?? `clp_test-${++this.unnamed}`), request)
    this.entries.set(clip.id, { ...entry, clip, createdAt: this.entries.get(clip.id)?.createdAt ?? Date.now() })
    return clip
  }

  private announce(clip: TestClip): void {
    this.started.push(clip)
    this.logs.wake()
  }

  /** Runs the script for a new attempt. One that throws fails its clip, as a real handler does. */
  private async run(clip: TestClip): Promise<void> {
    try {
      await this.script?.(clip)
    } catch (error) {
      if (clip.ended) throw error
      clip.fail('CLIP_FAILED', { message: error instanceof Error ? error.message : String(error) })
    }
  }
}
