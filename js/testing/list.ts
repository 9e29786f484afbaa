import type { ListEntry, ListRow, ListStatus, SyncEvent } from '../wire'
import { Failure, invalid } from './errors'
import { fingerprint } from './fingerprint'
import type { Message } from './log'

export const MAX_LIST_ROWS = 1000
const MAX_LISTED_REQUEST_BYTES = 16 << 10

export interface ListQuery {
  limit: number
  tag: string
}

/** `undefined` for the id of another kind of stream. */
export function parseListId(id: string): ListQuery | undefined {
  if (!id.startsWith('list.')) return
  const [, limit, encodedTag = ''] =
    /^list\.(\d+)(?:\.((?:[\w-]{4})*(?:[\w-]{2,3})?)(?:\.[\w-]{1,96})?)?$/.exec(id) ?? []
  if (!limit) throw invalid('/cursor', "A list's id is list.<limit>[.<tag in base64url>[.<name>]].")
  if (Number(limit) > MAX_LIST_ROWS) {
    throw new Failure('CLIP_TOO_LARGE', { message: `A list has at most ${MAX_LIST_ROWS} rows.` })
  }
  const bytes = Uint8Array.from(atob(encodedTag.replaceAll('-', '+').replaceAll('_', '/')), (byte) =>
    byte.charCodeAt(0),
  )
  return { limit: Number(limit), tag: new TextDecoder().decode(bytes) }
}

/** What a clip's frames and its stored request say of it. */
export function rowOf(id: string, createdAt: number, frames: Message[], request: ListRow['request']): ListRow {
  const last = frames.at(-1)
  const isSmall = new TextEncoder().encode(JSON.stringify(request)).length <= MAX_LISTED_REQUEST_BYTES
  return {
    clip_id: id,
    status: statusOf(frames),
    progress: Math.floor(frames.reduce((most, frame) => Math.max(most, Number(frame.progress ?? 0)), 0)),
    created_at: createdAt,
    tags: request?.tags ?? [],
    meta: frames[0]?.meta,
    request: isSmall ? request : undefined,
    question: last?.question as ListRow['question'],
  }
}

function statusOf(frames: Message[]): ListStatus {
  if ((frames.at(-1)?.error as Message | undefined)?.code === 'CLIP_CANCELLED') return 'cancelled'
  const stages = ['error', 'completed', 'streaming', 'processing'] as const
  return stages.find((stage) => frames.some((frame) => frame.type === stage)) ?? 'queued'
}

/** One connection's view of a list. */
export class ListReader {
  /** The rows that this connection has sent, as JSON. */
  private sent: string[] | undefined

  constructor(private readonly cursor: { id: string; seq: number; epoch?: string }) {}

  /** `undefined` if this connection has sent the list as it is. */
  sync(rows: ListRow[]): SyncEvent | undefined {
    const { cursor, sent } = this
    const [texts, epoch] = [rows.map((row) => JSON.stringify(row)), hash(fingerprint(rows))]
    const isKnown = cursor.epoch === epoch
    if (isKnown && sent) return
    const entries = rows.map((row, index): ListEntry => {
      const place = isKnown ? index : (sent?.indexOf(texts[index]!) ?? -1)
      return place < 0 ? row : place
    })
    Object.assign(cursor, { seq: sent ? cursor.seq + 1 : 1, epoch })
    this.sent = texts
    return { stream: cursor.id, epoch, from: cursor.seq + 1, head: cursor.seq, rows: entries }
  }
}

function hash(text: string): string {
  let sum = 0
  for (let at = 0; at < text.length; at++) sum = (sum * 65_599 + text.charCodeAt(at)) % 68_719_476_731
  return sum.toString(36)
}
