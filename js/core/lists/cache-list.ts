import type { ClipRow } from '../../bridge/boundary'
import { parseJson } from '../../bridge/json'
import { Observable } from '../observable'
import type { Runtime } from '../runtime'
import { scheduleNotify } from '../schedule'
import type { ClipListOptions, ClipSummary, RequestSummary } from '../types'
import { EMPTY } from './status'

const MAX_LIMIT = 2 ** 32 - 1

/** The cached clips, newest first, kept up to date while something is subscribed. */
export class CacheList extends Observable<readonly ClipSummary[]> {
  /** Each clip as it was last listed, so that one which has not changed keeps its object. */
  private known = new Map<string, { row: string; clip: ClipSummary }>()
  private reading: 'no' | 'yes' | 'again' = 'no'
  private stops: (() => void)[] = []

  constructor(
    private readonly runtime: Runtime,
    private readonly options: ClipListOptions,
    /** The clips of a server's list. Only these are listed then, with the starts that have yet to reach the server. */
    public ids: string[] | null = null,
  ) {
    super(EMPTY)
  }

  /** Lists these clips from now on. */
  follow(ids: string[]): void {
    if (String(ids) === String(this.ids)) return
    this.ids = ids
    void this.refresh()
  }

  async read(): Promise<ClipSummary[]> {
    const { bridge, options, generation } = this.runtime
    if (options.scope === null) return []
    const limit = Math.max(0, Math.min(Math.floor(this.options.limit ?? MAX_LIMIT), MAX_LIMIT)) || 0
    const outcome = await bridge.call({ listClips: { limit, tag: this.options.tag ?? null, ids: this.ids } })
    const entries = await Promise.all((outcome.type === 'clips' ? outcome.rows : []).map((row) => this.complete(row)))
    // The clips are the old user's if there has been a logout meanwhile.
    this.known = new Map(
      generation === this.runtime.generation ? entries.map((entry) => [entry.clip.clipId, entry]) : [],
    )
    return [...this.known.values()].map(({ clip }) => clip)
  }

  private async complete(listed: ClipRow): Promise<{ row: string; clip: ClipSummary }> {
    const [row, known] = [JSON.stringify(listed), this.known.get(listed.clipId)]
    if (known?.row === row) return known
    const { listsRequest, meta, ...rest } = listed
    const summary =
      known?.clip.request ?? (listsRequest && (await this.runtime.bridge.engine?.core.requestSummary(rest.clipId)))
    const request = (summary || null) as RequestSummary | null
    return { row, clip: { ...rest, meta: parseJson(meta) ?? request?.meta ?? null, request } }
  }

  protected onWatch(): void {
    const { clipsChanged, forgotten } = this.runtime
    this.stops.splice(0).forEach((stop) => stop())
    if (!this.isWatched) return this.show(EMPTY)
    this.stops = [clipsChanged.add(() => void this.refresh()), forgotten.add(() => this.show(EMPTY))]
    this.runtime.load()
    void this.refresh()
  }

  private async refresh(): Promise<void> {
    if (this.reading !== 'no') return void (this.reading = 'again')
    this.reading = 'yes'
    this.show(await this.read().catch(() => EMPTY))
    const isOutdated = (this.reading as string) === 'again'
    this.reading = 'no'
    if (isOutdated && this.runtime.bridge.engine) await this.refresh()
  }

  private show(clips: readonly ClipSummary[]): void {
    if (clips.length === this.snapshot.length && clips.every((clip, place) => clip === this.snapshot[place])) return
    this.snapshot = clips
    scheduleNotify(this.notify)
  }
}
