import type { UIMessageChunk } from 'ai'
import type { Notes } from './notes'

/** Which of a turn's callbacks have run. Only the browser that sent the turn has this note. */
interface Progress {
  /** Unix ms, by this browser's clock. */
  sentAt: number
  toolCalls: string[]
  dataParts: number
  isFinished: boolean
}

/** A tool call by its id and how often that has come, a data part by its number, or the end of the answer. */
export type Callback = { toolCall: string } | { dataPart: number } | 'end'

/**
 * Lets each callback of a turn run once, across reloads, tabs and devices. They run in the browser that sent the turn,
 * and there in the tab that holds the turn's lock: the one that sent it, for as long as it shows the chat.
 */
export class TurnCallbacks {
  private hasLock = false
  private isReleased = false
  private unlock: (() => void) | undefined
  private dataParts = 0
  /** Some providers give the first call of every step the same id. */
  private readonly usesOfId = new Map<string, number>()
  private readonly callbacks = new WeakMap<object, Callback>()

  /** `openedAt` is when this page began to show the chat. */
  constructor(
    private readonly notes: Notes,
    private readonly turnId: string,
    private readonly openedAt = Date.now(),
  ) {}

  /** For the page that has just started the turn. No other can ask for its lock yet. */
  static begin(notes: Notes, turnId: string): TurnCallbacks {
    const callbacks = new TurnCallbacks(notes, turnId)
    const progress: Progress = { sentAt: Date.now(), toolCalls: [], dataParts: 0, isFinished: false }
    notes.set(progressNote(turnId), progress)
    void callbacks.lead()
    callbacks.hasLock = true
    return callbacks
  }

  get isSentFromHere(): boolean {
    return this.progress !== undefined
  }

  private get progress(): Progress | undefined {
    return this.notes.get(progressNote(this.turnId))
  }

  /** Call it before the answer is read from its start again. */
  rewind(): void {
    this.dataParts = 0
    this.usesOfId.clear()
  }

  /** The callback that the SDK makes for this chunk. Chunks must first be given in their order. */
  callbackOf(chunk: Pick<UIMessageChunk, 'type'>): Callback | undefined {
    const known = this.callbacks.get(chunk)
    if (known) return known
    const { type, toolCallId, providerExecuted } = chunk as {
      type: string
      toolCallId: string
      providerExecuted?: true
    }
    if (type === 'tool-input-available' && !providerExecuted) {
      const uses = (this.usesOfId.get(toolCallId) ?? 0) + 1
      this.usesOfId.set(toolCallId, uses)
      this.callbacks.set(chunk, { toolCall: `${uses} ${toolCallId}` })
    } else if (type.startsWith('data-')) this.callbacks.set(chunk, { dataPart: ++this.dataParts })
    return this.callbacks.get(chunk)
  }

  isDue(callback: Callback, progress = this.progress): boolean {
    if (!progress || progress.isFinished) return false
    if (callback === 'end') return true
    return 'dataPart' in callback
      ? callback.dataPart > progress.dataParts
      : !progress.toolCalls.includes(callback.toolCall)
  }

  /** Whether `lead` has to succeed before this callback can be claimed. */
  needsLead(callback: Callback): boolean {
    return !this.hasLock && this.isDue(callback)
  }

  /** Takes the lock, unless another tab has it. */
  async lead(): Promise<boolean> {
    if (this.hasLock || this.isReleased) return this.hasLock
    // Plain HTTP has no Web Locks. A page that was open when another sent the turn leaves the turn to that one.
    const withoutLocks = (): boolean => (this.progress?.sentAt ?? Infinity) <= this.openedAt
    const isTaken = await this.requestLock().catch(withoutLocks)
    return (this.hasLock ||= isTaken && !this.isReleased)
  }

  private requestLock(): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const hold = (lock: Lock | null): Promise<void> | undefined => {
        resolve(lock !== null)
        return lock && !this.isReleased ? new Promise((unlock) => (this.unlock = unlock)) : undefined
      }
      navigator.locks.request(this.notes.keyOf(this.turnId), { ifAvailable: true }, hold).catch(reject)
    })
  }

  /** Returns whether to run the callback now. It counts as run from here on, even if the page dies in it. */
  claim(callback: Callback): boolean {
    const progress = this.hasLock ? this.progress : undefined
    if (!progress || !this.isDue(callback, progress)) return false
    if (callback === 'end') Object.assign(progress, { toolCalls: [], isFinished: true })
    else if ('dataPart' in callback) progress.dataParts = callback.dataPart
    else progress.toolCalls.push(callback.toolCall)
    this.notes.set(progressNote(this.turnId), progress)
    return true
  }

  release(): void {
    this.isReleased = true
    this.hasLock = false
    this.unlock?.()
  }
}

export function progressNote(turnId: string): string {
  return `${turnId} callbacks`
}

/** What the user or a tool has done to the turn's answer. */
export function repliesNote(turnId: string): string {
  return `${turnId} replies`
}
