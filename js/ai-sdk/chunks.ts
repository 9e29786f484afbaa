/** Maps a clip's output to the AI SDK's UI message chunks. `server/core/src/upstream/ui_chunks.rs` maps the other way. */

import type { UIMessageChunk } from 'ai'
import type { Delta, FileData } from '..'

type TextKind = 'text' | 'reasoning'

/** Gathers chunks until they are taken, and joins neighbouring deltas, since the SDK copies a message for each chunk. */
export class ChunkQueue {
  private chunks: UIMessageChunk[] = []
  /** The part that plain output of each kind belongs to. */
  private readonly openIds: { [Kind in TextKind]?: string } = {}
  /** A part that was begun here, for output that came with no chunks of the SDK's. */
  private ownPart: { kind: TextKind; id: string } | undefined
  private ownParts = 0
  /** The rows of each item that may grow, by its type and id. */
  private readonly rows = new Map<string, unknown[]>()

  get isEmpty(): boolean {
    return this.chunks.length === 0
  }

  take(): UIMessageChunk[] {
    return this.chunks.splice(0)
  }

  add(delta: Delta): void {
    if (delta.type === 'text' || delta.type === 'reasoning') return this.addText(delta.type, delta.data as string)
    this.endOwnPart()
    if (delta.type === 'ui_chunk') this.addChunk(delta.data as UIMessageChunk)
    else if (delta.type === 'file') this.addFile(delta.data as FileData)
    else this.addItem(delta)
  }

  /** Call it when the output is whole. */
  endOwnPart(): void {
    if (this.ownPart) this.chunks.push({ type: `${this.ownPart.kind}-end`, id: this.ownPart.id })
    this.ownPart = undefined
  }

  private addText(kind: TextKind, text: string): void {
    const [id, type, last] = [this.openIds[kind] ?? this.ownPartId(kind), `${kind}-delta`, this.chunks.at(-1)] as const
    if (last?.type === type && last.id === id)
      this.chunks[this.chunks.length - 1] = { ...last, delta: last.delta + text }
    else this.chunks.push({ type, id, delta: text })
  }

  private ownPartId(kind: TextKind): string {
    if (this.ownPart?.kind !== kind) {
      this.endOwnPart()
      this.ownPart = { kind, id: `paperclip-${this.ownParts++}` }
      this.chunks.push({ type: `${kind}-start`, id: this.ownPart.id })
    }
    return this.ownPart.id
  }

  private addChunk(chunk: UIMessageChunk): void {
    const last = this.chunks.at(-1)
    if (chunk.type === 'text-start' || chunk.type === 'text-delta') this.openIds.text = chunk.id
    else if (chunk.type === 'reasoning-start' || chunk.type === 'reasoning-delta') this.openIds.reasoning = chunk.id
    else if (chunk.type === 'text-end') this.openIds.text = undefined
    else if (chunk.type === 'reasoning-end') this.openIds.reasoning = undefined
    else if (chunk.type === 'tool-input-delta' && last?.type === chunk.type && last.toolCallId === chunk.toolCallId) {
      this.chunks[this.chunks.length - 1] = { ...last, inputTextDelta: last.inputTextDelta + chunk.inputTextDelta }
      return
    }
    // The SDK makes a data chunk a part of its message, and changes it later.
    this.chunks.push({ ...chunk })
  }

  /** Its bytes stay in the clip. A message is sent again with every later turn. */
  private addFile({ name, mimeType, size }: FileData): void {
    this.chunks.push({ type: 'data-file', data: { name, mimeType, size } })
  }

  private addItem({ type, data, id, append }: Delta): void {
    if (id !== undefined && Array.isArray(data)) {
      const key = JSON.stringify([type, id])
      data = append ? (this.rows.get(key) ?? []).concat(data) : data
      this.rows.set(key, data as unknown[])
    }
    this.chunks.push({ type: `data-${type}`, data, ...(id !== undefined && { id: String(id) }) })
  }
}
