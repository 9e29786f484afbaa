import type { UIMessage, UIMessageChunk } from 'ai'
import type { ClipHandle, PaperclipClient } from '..'
import { answerStream, stopped } from './answer-stream'
import { Notes } from './notes'
import { repliesNote, type Callback, type TurnCallbacks } from './turn-callbacks'

/** The argument of `addToolOutput` or of `addToolApprovalResponse`, or the answer as it stood at `stop`. */
export type Reply = { output: { toolCallId: string } } | { approval: object } | { stoppedAt: UIMessage }

/** One reading of a turn by a chat: which callbacks may run in it, and whether it may send the next turn. */
export class ShownTurn {
  readonly id: string
  /** The SDK has yet to finish with the answer. */
  isReading = true
  readonly read: Promise<void>
  /** The reading was broken off before the answer's end, so the turn must be read again to be shown. */
  isLeft = false
  /** The replies from before this reading. */
  private readonly keptReplies: Reply[]
  private readonly restoredReplies = new Set<Reply>()
  private markRead!: () => void
  private readonly notes: Notes
  private hasReplyFromHere = false
  private isReleased = false
  private isStoppedHere = false
  private isEndDue: boolean | undefined

  /** `isLast` waits until later turns could be known, and says whether there is none. */
  constructor(
    private readonly client: PaperclipClient,
    readonly clip: ClipHandle,
    private readonly callbacks: TurnCallbacks,
    private readonly isLast: () => Promise<boolean>,
  ) {
    this.id = clip.id
    this.notes = new Notes(client)
    this.keptReplies = this.notes.get(repliesNote(this.id)) ?? []
    this.read = new Promise((resolve) => (this.markRead = resolve))
    callbacks.rewind()
  }

  /** A clip that is idle before its end belongs to a client that has been disposed. */
  get needsReplay(): boolean {
    const { ended, connection } = this.clip.getSnapshot()
    return this.isLeft && (ended || connection !== 'idle')
  }

  /** A logout, or a change of user, has erased it. */
  get isCleared(): boolean {
    const { clipId, removed } = this.clip.getSnapshot()
    return clipId === null && !removed
  }

  get isSentFromHere(): boolean {
    return this.callbacks.isSentFromHere
  }

  /** What another reading of this turn may go on with. */
  get resumableCallbacks(): TurnCallbacks | undefined {
    return this.isReleased ? undefined : this.callbacks
  }

  stream(): ReadableStream<UIMessageChunk> {
    return answerStream(this.clip, {
      beforeChunk: (chunk) => {
        const callback = this.callbacks.callbackOf(chunk)
        return callback ? this.prepare(callback).then(() => chunk) : chunk
      },
      beforeEnd: async () => {
        // Before its end, the clip has begun again, was removed, or its client was cleared or disposed.
        if (!this.clip.getSnapshot().ended) this.leave()
        if (this.isLeft) throw stopped()
        await this.prepare('end')
      },
    })
  }

  /** A callback that is due waits for news of later turns, since it is too late for it if there is one. */
  private async prepare(callback: Callback): Promise<void> {
    if (this.callbacks.needsLead(callback) && (await this.isLast())) await this.callbacks.lead()
  }

  claimChunk(chunk: Pick<UIMessageChunk, 'type'>): boolean {
    const callback = this.callbacks.callbackOf(chunk)
    return !!callback && !this.isLeft && this.callbacks.claim(callback)
  }

  /** `onError` and `onFinish` share one answer. */
  claimEnd(): boolean {
    return (this.isEndDue ??= !this.isLeft && this.callbacks.claim('end'))
  }

  endReading(): void {
    this.isReading = false
    this.markRead()
  }

  leave(): void {
    this.isLeft = true
  }

  /** Returns what to wait for, if `onFinish` needs the lock first. */
  cancel(): Promise<unknown> | undefined {
    this.isStoppedHere = true
    if (!this.clip.getSnapshot().ended) this.clip.cancel()
    return this.isReading && this.callbacks.needsLead('end') ? this.callbacks.lead() : undefined
  }

  /** A tool does not run again after a reload, so its output has to be kept until the next turn holds it. */
  keepReply(reply: Reply): void {
    this.hasReplyFromHere ||= !('stoppedAt' in reply)
    // Without the cache, nothing of a user's may be stored for the next.
    if (this.client.cacheStrategy !== 'indexeddb' || !this.clip.getSnapshot().request) return
    const name = repliesNote(this.id)
    this.notes.set(name, [...(this.notes.get<Reply[]>(name) ?? []), withoutHeaders(reply)])
  }

  keptOutputs(toolCallId: string): Reply[] {
    const outputs = this.keptReplies.filter((reply) => 'output' in reply && reply.output.toolCallId === toolCallId)
    outputs.forEach((reply) => this.restoredReplies.add(reply))
    return outputs
  }

  /** Those that `keptOutputs` has not given. */
  otherKeptReplies(): Reply[] {
    return this.keptReplies.filter((reply) => !this.restoredReplies.has(reply))
  }

  /** Of all the pages that show the turn, one may send the next by itself. */
  async mayGoOn(): Promise<boolean> {
    if (this.isLeft) return false
    if (this.hasReplyFromHere) return true
    const isWhole = this.clip.getSnapshot().status === 'completed' && !this.isStoppedHere
    return isWhole && this.isSentFromHere && (await this.isLast()) && this.callbacks.lead()
  }

  release(): void {
    this.isReleased = true
    this.callbacks.release()
  }
}

/** A header may be a secret, and the send that it was for is refused anyway. */
function withoutHeaders(reply: Reply): Reply {
  const strip = <Call extends object>(call: Call & { options?: object }): Call => ({
    ...call,
    options: { ...call.options, headers: undefined },
  })
  if ('stoppedAt' in reply) return reply
  return 'output' in reply ? { output: strip(reply.output) } : { approval: strip(reply.approval) }
}
