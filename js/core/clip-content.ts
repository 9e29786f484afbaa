import type { Operation, RecordSink } from '../bridge/records'
import type { Chunk, ClipState, Delta } from './types'

/** A clip's result so far. Nothing that a snapshot has seen is changed: it is copied first, once for each snapshot. */
export class ClipContent implements RecordSink {
  private text = ''
  private reasoning = ''
  private chunks: Chunk[] = []
  /** Arrays made since the last snapshot. */
  private readonly unshared = new Set<unknown>()
  /** The place of each item that has an `id`, by its type and that id. */
  private readonly places = new Map<string, number>()
  /** The kind of the last item, if it is text that can go on. */
  private running: string | undefined
  private file: { name: string; mimeType: string; parts: Blob[] } | undefined

  constructor(
    private readonly keeps: boolean,
    private readonly onDelta: (delta: Delta) => void,
  ) {}

  share(): Pick<ClipState, 'text' | 'reasoning' | 'chunks'> {
    this.unshared.clear()
    return { text: this.text, reasoning: this.reasoning, chunks: this.chunks }
  }

  addText(type: 'text' | 'reasoning', text: string): void {
    this.onDelta({ type, data: text })
    if (!this.keeps) return
    const place = this.chunks.length - Number(this.running === type)
    const before = (this.chunks[place]?.data ?? '') as string
    const isAll = before.length === this[type].length
    this[type] += text
    // A lone run of text shares its string with `text`, so that it is held and flattened once.
    this.put(place, { type, data: isAll ? this[type] : before + text })
    this.running = type
  }

  addFilePart(part: Blob): void {
    this.file?.parts.push(part)
  }

  operate(operation: Operation): void {
    // By index: this runs for every item, and destructuring an array goes through its iterator.
    const { 0: name, 1: first, 2: data, 3: id } = operation
    if (name === 'file') {
      this.file = { name: first as string, mimeType: data as string, parts: [] }
    } else if (name !== 'fileEnd') {
      const item: Chunk = { type: first as string, data }
      if (id !== null) item.id = typeof id === 'string' || typeof id === 'number' ? id : JSON.stringify(id)
      this.addItem(item, name === 'append' && id !== null)
    } else if (this.file) {
      const { parts, ...file } = this.file
      const blob = new Blob(parts, { type: file.mimeType })
      this.file = undefined
      this.addItem({ type: 'file', data: { ...file, size: blob.size, blob } }, false)
    }
  }

  private addItem(item: Chunk, append: boolean): void {
    this.onDelta(append ? { ...item, append } : item)
    if (!this.keeps) return
    let place = this.chunks.length
    if (item.id !== undefined) {
      const key = JSON.stringify([item.type, item.id])
      place = this.places.get(key) ?? place
      this.places.set(key, place)
    }
    const earlier = this.chunks[place]?.data
    if (append && Array.isArray(earlier)) {
      const rows = this.own(earlier as unknown[])
      for (const row of item.data as unknown[]) rows.push(row)
      item = { ...item, data: rows }
    }
    if (place === this.chunks.length) this.running = undefined
    this.put(place, item)
  }

  private put(place: number, item: Chunk): void {
    this.chunks = this.own(this.chunks)
    this.chunks[place] = item
  }

  private own<T>(array: T[]): T[] {
    if (this.unshared.has(array)) return array
    const copy = array.slice()
    this.unshared.add(copy)
    return copy
  }
}
