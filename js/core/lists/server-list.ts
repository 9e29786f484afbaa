import { errorOf, type PaperclipError } from '../../error'
import type { CacheStrategy } from '../../options'
import type { ListRow } from '../../wire'
import { CacheList } from './cache-list'
import { listId, ListStore, similarRows, type ListState } from './list-store'
import { Observable } from '../observable'
import type { Runtime } from '../runtime'
import type { ClipListOptions, ClipSummary, RequestSummary, ServerClips, ServerClipSummary } from '../types'
import { EMPTY, UNREAD, withStatus, type Status } from './status'

const DEFAULT_LIMIT = 50

let reads = 0

/** The user's clips as the server lists them, each with what the cache holds of it. */
export class ServerList extends Observable<ServerClips> {
  private readonly id: string
  private readonly limit: number
  private readonly strategy: CacheStrategy
  private readonly cache: CacheList
  private generation: number
  private store: ListStore | undefined
  private stops: (() => void)[] = []
  /** Each clip as it was last shown, with what it was made of, so that one which has not changed keeps its object. */
  private known = new Map<string, { row?: ListRow; copy?: ClipSummary; clip: ServerClipSummary }>()
  /** This browser's starts that the server has yet to list, each with the rows as they were while it was on its way. */
  private readonly starts = new Map<string, ListState['rows']>()

  constructor(
    private readonly runtime: Runtime,
    { tag, limit = DEFAULT_LIMIT, keepsCopy = true }: ClipListOptions & { keepsCopy?: boolean },
  ) {
    super(EMPTY)
    this.cache = new CacheList(runtime, { tag }, [])
    this.id = listId(limit, tag ?? undefined) + (keepsCopy ? '' : '.uncached')
    this.strategy = keepsCopy ? runtime.strategy : 'memory'
    this.limit = limit
    this.generation = runtime.generation
    this.snapshot = withStatus(this.combine(similarRows(this.id, runtime.stores.all()), []), UNREAD)
  }

  /** Nothing from before a logout is shown, also if nothing was subscribed at the time. */
  override getSnapshot = (): ServerClips => (this.generation === this.runtime.generation ? this.snapshot : EMPTY)

  /** Asks the server now. A list that is already shown may be a moment behind, so this reads one of its own. */
  async read(): Promise<ServerClipSummary[]> {
    const { runtime } = this
    const store = new ListStore(runtime, `${this.id}.${++reads}`, 'memory')
    runtime.stores.add(store.id, store)
    try {
      const rows = await firstRows(store)
      this.cache.ids = rows.map((row) => row.clip_id)
      return this.combine(rows, await this.cache.read())
    } finally {
      runtime.stores.delete(store)
      store.close()
      runtime.bridge.inform({ forget: store.id })
    }
  }

  protected onWatch(): void {
    this.stops.splice(0).forEach((stop) => stop())
    if (!this.isWatched) return
    const { stores } = this.runtime
    this.store = (stores.get(this.id) as ListStore | undefined) ?? new ListStore(this.runtime, this.id, this.strategy)
    stores.add(this.id, this.store)
    this.stops = [this.store.subscribe(this.update), this.cache.subscribe(this.update)]
    this.update()
  }

  private readonly update = (): void => {
    const { rows, connection, connectionError, error } = this.store!.getSnapshot()
    const clips = this.combine(rows ?? similarRows(this.id, this.runtime.stores.all()), this.cache.getSnapshot())
    // A list that is idle must not load the module again for a client that has been disposed.
    if (this.store!.link === 'open') this.cache.follow([...this.known.keys()])
    const status: Status = { loading: !rows && !error, connection, error: error ?? connectionError }
    const snapshot = this.getSnapshot()
    const isSame =
      clips.length === snapshot.length &&
      clips.every((clip, place) => clip === snapshot[place]) &&
      Object.entries(status).every(([name, value]) => snapshot[name as keyof Status] === value)
    if (isSame && snapshot === this.snapshot) return
    this.generation = this.runtime.generation
    this.snapshot = withStatus(clips, status)
    this.notify()
  }

  private combine(rows: ListState['rows'], cached: readonly ClipSummary[]): ServerClipSummary[] {
    const copies = new Map(cached.map((copy) => [copy.clipId, copy]))
    const listed = new Map(rows?.map((row) => [row.clip_id, row]))
    const unlisted = cached.filter((copy) => !listed.has(copy.clipId) && this.isOnItsWay(copy, rows))
    const ids = [...unlisted.map((copy) => copy.clipId), ...listed.keys()].slice(0, this.limit)
    for (const id of this.starts.keys()) if (listed.has(id) || !copies.has(id)) this.starts.delete(id)
    this.known = new Map(
      ids.map((id) => {
        const [row, copy, known] = [listed.get(id), copies.get(id), this.known.get(id)]
        const isSame = known && known.row === row && known.copy === copy
        return [id, isSame ? known : { row, copy, clip: summaryOf(row, copy) }]
      }),
    )
    return [...this.known.values()].map(({ clip }) => clip)
  }

  /** The server confirms a start a moment before it lists it, and the row must not blink meanwhile. */
  private isOnItsWay({ clipId, status }: ClipSummary, rows: ListState['rows']): boolean {
    if (status === 'starting') this.starts.set(clipId, rows)
    return this.starts.get(clipId) === rows && status !== 'error' && status !== 'cancelled'
  }
}

/** At least one of the two is given. */
function summaryOf(row: ListRow | undefined, copy: ClipSummary | undefined): ServerClipSummary {
  if (!row) return { ...copy!, question: null, cached: true }
  // The last copy of a list may be older than the cached clip, and a completed clip never changes.
  const isCompleted = copy?.status === 'completed'
  return {
    clipId: row.clip_id,
    status: isCompleted ? 'completed' : row.status,
    progress: isCompleted ? 100 : row.progress,
    question: isCompleted ? null : (row.question ?? null),
    createdAt: row.created_at,
    tags: row.tags,
    meta: row.meta ?? null,
    request: (row.request as RequestSummary | undefined) ?? null,
    cached: !!copy,
    size: copy?.size ?? 0,
    pinned: copy?.pinned ?? false,
  }
}

function firstRows(store: ListStore): Promise<readonly ListRow[]> {
  return new Promise((resolve, reject) => {
    const stop = store.subscribe(() => {
      const state = store.getSnapshot()
      const failure = failureOf(state, store.link === 'open')
      if (state.rows) resolve(state.rows)
      else if (failure) reject(failure)
      else return
      stop()
    })
  })
}

function failureOf({ error, connectionError, connection }: ListState, isOpen: boolean): PaperclipError | null {
  if (error || connectionError) return error ?? connectionError
  if (connection === 'offline') return errorOf('CLIP_INTERRUPTED', 'The device is offline.', 'Try again when online.')
  if (isOpen) return null
  return errorOf('CLIP_CANCELLED', 'The client was cleared or disposed, or its user changed.', 'Sign in again.')
}
