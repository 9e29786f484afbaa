import type { ClipHandle, PaperclipClient, ServerClips, Source } from '..'
import { hasEnded, isStored, listTurns, TurnEraser, type TurnRow } from './erase-turns'
import { isCovered, isTurnId } from './turn-ids'
import { chatTag, openTurn, readTurn, replacedBy } from './turn-request'

/** How long a chat waits for a silent server to tell of later turns, before it acts on those that it has. */
const SYNC_TIMEOUT_MS = 3000
/** The same with nothing in the cache, where a message would go out with no history at all. */
const FIRST_SYNC_TIMEOUT_MS = 15_000

const WATCHED_FIELDS = ['request', 'clipId', 'ended', 'connection', 'connectionError'] as const

/** Watches one chat's turns in the cache and on the server, and opens those that no later turn replaces. */
export class TurnList {
  /** Whether `latest` is all that can be known for now. */
  isSynced = false
  readonly synced: Promise<void>
  readonly openedAt = Date.now()
  private markSynced!: () => void
  private unreplaced: ClipHandle[] = []
  /** The cache's turns as they were at first. */
  private cached: readonly TurnRow[] | undefined
  private readonly onServer: Source<ServerClips>
  private readonly open = new Map<string, { clip: ClipHandle; unsubscribe: () => void }>()
  private readonly eraser: TurnEraser
  private readonly stops: (() => void)[]
  /** What the last look for turns to erase was based on. */
  private erasedFor: string | undefined
  private isClosed = false

  constructor(
    private readonly client: PaperclipClient,
    private readonly chatId: string,
    private readonly onChange: () => void,
  ) {
    this.eraser = new TurnEraser(client, chatId)
    this.synced = new Promise((resolve) => (this.markSynced = resolve))
    // Offline only the cached turns can be shown, so a copy of this list would be written for nothing.
    this.onServer = client.observeClips({ from: 'server', tag: chatTag(chatId), keepsCopy: false })
    this.stops = [this.onServer.subscribe(() => this.update())]
    // Once is enough, since the server's list also has the starts that other tabs have yet to send.
    void listTurns(client, chatId, 'cache').then((rows) => {
      if (this.isClosed) return
      // The time counts from here, since nothing could be sent while the module was loading.
      const timer = setTimeout(() => this.finishSync(), rows.length ? SYNC_TIMEOUT_MS : FIRST_SYNC_TIMEOUT_MS)
      this.stops.push(() => clearTimeout(timer))
      this.cached = rows
      this.update()
    })
  }

  /** Newest first. There is more than one if two pages went on from the same turn. */
  get latest(): ClipHandle[] {
    // This is checked at each use, since a clip is erased a moment before its subscribers hear of it.
    return this.unreplaced.filter((clip) => readTurn(clip.getSnapshot().request))
  }

  close(): void {
    this.isClosed = true
    this.stops.forEach((stop) => stop())
    this.open.forEach(({ unsubscribe }) => unsubscribe())
    this.markSynced()
  }

  /** Adds a turn that this page has just started. */
  add(clip: ClipHandle): void {
    this.watch(clip)
    this.update()
  }

  /** Whether the app has removed the chat, of which `id` was the last turn. */
  async isRemovedWith(id: string): Promise<boolean> {
    this.eraser.forgetNotes(id)
    const cached = await listTurns(this.client, this.chatId, 'cache')
    return !cached.some((row) => row.clipId > id)
  }

  private watch(clip: ClipHandle): ClipHandle {
    let last = clip.getSnapshot()
    const unsubscribe = clip.subscribe(() => {
      const [before, state] = [last, clip.getSnapshot()]
      last = state
      if (WATCHED_FIELDS.some((field) => state[field] !== before[field])) this.update()
    })
    this.open.set(clip.id, { clip, unsubscribe })
    return clip
  }

  private update(): void {
    if (this.isClosed) return
    const onServer = this.onServer.getSnapshot()
    const rows = [...(this.cached ?? []), ...onServer]
    const ids = [...new Set([...rows.map((row) => row.clipId), ...this.open.keys()])].filter(isTurnId)
    const replaced: string[] = []
    let isLoading = false
    this.unreplaced = []
    for (const id of ids.sort().reverse()) {
      const listed = rows.filter((row) => row.clipId === id)
      const known = this.open.get(id)?.clip
      const isGone = known?.getSnapshot().clipId === null
      if (isCovered(id, replaced) || (isGone && !onServer.some((row) => row.clipId === id))) this.drop(id)
      else {
        const clip = known ?? this.watch(openTurn(this.client, id))
        const { request, ended } = clip.getSnapshot()
        const isOnItsWay = isReachable(clip) && (!request || (!ended && listed.some(hasEnded)))
        isLoading ||= isOnItsWay
        this.unreplaced.push(clip)
        // While a turn is out of reach, the one before it is shown.
        if (request || isOnItsWay) replaced.push(...replacedBy(request?.meta ?? listed.find((row) => row.meta)?.meta))
      }
    }
    this.eraseReplaced(onServer)
    const hasAskedServer = onServer.error || !['idle', 'connecting'].includes(onServer.connection)
    if (this.cached && hasAskedServer && !isLoading) this.finishSync()
    else this.onChange()
  }

  private eraseReplaced(onServer: ServerClips): void {
    const id = this.latest[0]?.id
    const basis = JSON.stringify([id, onServer.map((row) => [row.clipId, hasEnded(row), isStored(row)])])
    if (!id || onServer.connection !== 'live' || basis === this.erasedFor) return
    this.erasedFor = basis
    void this.eraser.eraseBefore(id, onServer)
  }

  private drop(id: string): void {
    this.cached = this.cached?.filter((row) => row.clipId !== id)
    this.open.get(id)?.unsubscribe()
    this.open.delete(id)
  }

  private finishSync(): void {
    this.isSynced = true
    this.onChange()
    this.markSynced()
  }
}

function isReachable(clip: ClipHandle): boolean {
  const { clipId, connection, connectionError, error } = clip.getSnapshot()
  return clipId !== null && connection !== 'offline' && !connectionError && error?.code !== 'CLIP_NOT_FOUND'
}
