import type { ClipSummary, PaperclipClient } from '..'
import { Notes } from './notes'
import { progressNote, repliesNote } from './turn-callbacks'
import { isCovered, isFromThisBrowser, isTurnId } from './turn-ids'
import { chatTag, replacedBy } from './turn-request'

export type TurnRow = Pick<ClipSummary, 'clipId' | 'status' | 'meta'>

export function hasEnded({ status }: TurnRow): boolean {
  return status === 'completed' || status === 'error' || status === 'cancelled'
}

/** The server's list also has the starts that are on their way, so only a later status proves that it has the request. */
export function isStored({ status }: TurnRow): boolean {
  return status !== 'starting' && status !== 'queued'
}

/** A chat works without this list, so a failure gives an empty one. */
export async function listTurns(client: PaperclipClient, chatId: string, from: 'cache' | 'server'): Promise<TurnRow[]> {
  const rows = await client.clips({ from, tag: chatTag(chatId) }).catch(() => [])
  return rows.filter((row) => isTurnId(row.clipId))
}

/** Keeps a chat at about its own size, by erasing the turns that a later one on the server holds in full. */
export class TurnEraser {
  private readonly notes: Notes
  private readonly begun = new Set<string>()

  constructor(
    private readonly client: PaperclipClient,
    private readonly chatId: string,
  ) {
    this.notes = new Notes(client)
  }

  /** Erases what the turn `id` replaces. This page must have read that turn's request. */
  async eraseBefore(id: string, onServer: readonly TurnRow[]): Promise<void> {
    const turn = onServer.find((row) => row.clipId === id)
    const replaced = replacedBy(turn?.meta)
    if (!turn || !isStored(turn) || !replaced.length) return
    // It rejects if the client is disposed meanwhile, and that must not be put to work again.
    const cached = await this.client.clips({ tag: chatTag(this.chatId) }).catch(() => undefined)
    if (!cached) return
    for (const clipId of new Set([...cached, ...onServer].map((row) => row.clipId))) {
      if (clipId >= id || !isTurnId(clipId) || !isCovered(clipId, replaced)) continue
      const [copy, listed] = [cached, onServer].map((rows) => rows.find((row) => row.clipId === clipId))
      // Another browser may still have its start in the outbox, and would run it again if the server had forgotten it.
      const server = isFromThisBrowser(clipId, this.notes)
      if (server ? hasEnded((listed ?? copy)!) : copy) void this.erase(clipId, server)
    }
  }

  forgetNotes(id: string): void {
    this.notes.set(progressNote(id), undefined)
    this.notes.set(repliesNote(id), undefined)
  }

  private async erase(id: string, server: boolean): Promise<void> {
    if (this.begun.has(id)) return
    this.begun.add(id)
    this.forgetNotes(id)
    // After a failure the turn is still listed, so a later call erases it.
    await this.client.remove(id, { server }).catch(() => this.begun.delete(id))
  }
}
