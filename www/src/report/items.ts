import type { ClipState, FileData } from 'paperclip-client'
import type { ChartPoint, Quotes, ReportMeta, TermCount, Totals } from '../../contract'

interface Items {
  table: TermCount[]
  chart: ChartPoint[]
  totals: Totals
  quotes: Quotes
  file: FileData
}

/** A report has one item of each type, which may grow in place. */
export function itemOf<Type extends keyof Items>(state: ClipState, type: Type): Items[Type] | undefined {
  return state.chunks.find((chunk) => chunk.type === type)?.data as Items[Type] | undefined
}

/** `meta` comes back from the server, so another device has it too, as does a guest whose token has `showMeta`. */
export function metaOf(clip: Pick<ClipState, 'meta' | 'request'>): ReportMeta {
  return { title: 'Report', ...((clip.meta ?? clip.request?.meta) as Partial<ReportMeta> | null) }
}

export function isRunning({ status }: Pick<ClipState, 'status'>): boolean {
  return ['starting', 'queued', 'processing', 'streaming'].includes(status)
}
