import { base64url } from '../../base64'
import type { RecordSink } from '../../bridge/records'
import type { CacheStrategy } from '../../options'
import type { ListEntry, ListRow } from '../../wire'
import { BLANK_FIELDS, Store, type Fields, type StoreContext } from '../store'

export interface ListState extends Pick<Fields, 'connection' | 'connectionError' | 'error'> {
  /** `null` until the server or the cache has given any. */
  rows: readonly ListRow[] | null
}

/** The id of the stream that lists these clips. */
export function listId(limit: number, tag = ''): string {
  return `list.${limit}.${base64url(new TextEncoder().encode(tag))}`
}

/** The rows of any list of the same tag that has some, to show while a list with another limit is loading. */
export function similarRows(id: string, stores: Store<unknown>[]): ListState['rows'] {
  const tagOf = (id: string): string | undefined => id.split('.')[2]
  const similar = stores.filter((store): store is ListStore => store.kind === 'list' && tagOf(store.id) === tagOf(id))
  const states = similar.map((store) => store.getSnapshot()).filter(({ rows }) => rows)
  return (states.find(({ connection }) => connection === 'live') ?? states.at(-1))?.rows ?? null
}

/** One of the server's lists. A row that has not changed keeps its object. */
export class ListStore extends Store<ListState> {
  readonly kind = 'list'
  private rows: ListState['rows'] = null

  constructor(context: StoreContext, id: string, strategy: CacheStrategy) {
    super(context, id, strategy, { ...BLANK_FIELDS, rows: null })
  }

  protected sink(): RecordSink {
    const rowOf = (entry: ListEntry): ListRow => (typeof entry === 'number' ? this.rows![entry]! : entry)
    return { operate: ([, entries]) => (this.rows = (entries as ListEntry[]).map(rowOf)) }
  }

  dropContent(): void {
    this.rows = null
  }

  protected makeSnapshot(): ListState {
    return { ...this.fields, rows: this.rows }
  }
}
