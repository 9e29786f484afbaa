import type { PaperclipError } from '../../error'
import { Emitter, Observable } from '../observable'
import type { Runtime } from '../runtime'
import type { ClipListOptions, ClipSummary, Source } from '../types'
import type { createList } from './create-list'
import { checkListOptions } from './options'
import { EMPTY, UNREAD, withStatus } from './status'

type List = Source<readonly ClipSummary[]>

/** Makes a client's lists. None has rows before the module runs, so their code loads with it, and not with the page. */
export class Lists {
  /** The module has begun to run, or has failed to load. */
  readonly loadingEnded = new Emitter<[error?: PaperclipError]>()
  /** Set once that code has loaded. */
  create: typeof createList | undefined

  async read(runtime: Runtime, options: ClipListOptions): Promise<ClipSummary[]> {
    checkListOptions(options)
    if (runtime.options.scope === null && options.from !== 'server') return []
    runtime.load()
    return runtime.bridge.ask(() => this.create!(runtime, options).read())
  }

  observe(runtime: Runtime, options: ClipListOptions): List {
    checkListOptions(options)
    const create = (): List | undefined => this.create?.(runtime, options)
    return create() ?? new AwaitedList(runtime, this.loadingEnded, create)
  }
}

/** Stands in for a list until its code has loaded, and then shows that list. */
class AwaitedList extends Observable<readonly ClipSummary[]> {
  private list: List | undefined
  private stop: (() => void) | undefined

  constructor(
    private readonly runtime: Runtime,
    private readonly loadingEnded: Lists['loadingEnded'],
    private readonly create: () => List | undefined,
  ) {
    super(EMPTY)
  }

  override getSnapshot = (): readonly ClipSummary[] => this.list?.getSnapshot() ?? this.snapshot

  protected onWatch(): void {
    this.stop?.()
    if (!this.isWatched) return
    this.runtime.load()
    this.list ??= this.create()
    this.stop = this.list?.subscribe(this.notify) ?? this.loadingEnded.add((error) => this.endWait(error))
  }

  private endWait(error?: PaperclipError): void {
    if (error) this.snapshot = withStatus([], { ...UNREAD, loading: false, error })
    else this.onWatch()
    this.notify()
  }
}
