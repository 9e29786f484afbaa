import { invalid } from './errors'
import { parseListId, type ListQuery } from './list'
import { checkId } from './validation'

/** The last message that a reader has. */
export interface Cursor {
  id: string
  seq: number
  epoch?: string
  /** Set if the stream is a list, and not a log. */
  list?: ListQuery
}

/** `text` is `<id>[:<seq>[:<epoch>]]`. `lastEventId`, from an `EventSource`, replaces its position. */
export function parseCursor(text: string, lastEventId?: string): Cursor {
  const [id = '', ...position] = text.split(':')
  const list = parseListId(id)
  if (!list) checkId('cursor', id)
  const [seq = '0', epoch] = lastEventId ? lastEventId.split(':') : position
  if (!/^\d+$/.test(seq)) throw invalid('/cursor', 'A cursor is <id>:<seq>[:<epoch>].')
  return { id, seq: Number(seq), epoch: epoch || undefined, list }
}

/** Whether the reader's copy can be of this history. A cursor without an epoch is in the present one. */
export function mayBeIn(cursor: Cursor, epoch: string): boolean {
  return (cursor.epoch ?? epoch) === epoch
}
