import type { AbstractChat, ChatInit, UIMessage, UIMessageChunk } from 'ai'
import type { ClipHandle, PaperclipClient } from '..'
import { stopped } from './answer-stream'
import { Branch } from './branch'
import { Notes } from './notes'
import { ShownTurn, type Reply } from './shown-turn'
import { TurnCallbacks } from './turn-callbacks'
import { browserName, isCovered, lastOfEachSeries, newTurnId, randomName, seriesOf } from './turn-ids'
import { TurnList } from './turn-list'
import { continuedMessage, readTurn, replacedBy, routeBody, startTurn } from './turn-request'
import type { ChatTransportOptions, SendOptions } from './turn-request'

export type ChatOptions<Message extends UIMessage = UIMessage> = Omit<ChatInit<Message>, 'transport'> &
  ChatTransportOptions<Message>

type SdkMethod = 'sendMessage' | 'regenerate' | 'stop' | 'addToolOutput' | 'addToolApprovalResponse'

/** Keeps the SDK's chat at the last turn of its conversation, wherever that was sent. */
export class Conversation<Message extends UIMessage> {
  /** The chat's methods as the SDK made them. */
  readonly sdk: Pick<AbstractChat<Message>, SdkMethod>
  shown: ShownTurn | undefined
  /**
   * The locks of these turns are kept. No other tab may take the previous turn for the last and go on from it too, and
   * the callbacks of a turn that has become a branch are still this page's to run.
   */
  private earlier: ShownTurn[] = []
  private readonly notes: Notes
  private turns: TurnList | undefined
  /** The turns whose messages the chat has, as the last id of each series. */
  private included: string[] = []
  private lastSentId: string | undefined
  /** Those whose messages have joined the shown turn's, by id. */
  private readonly branches = new Map<string, Branch<Message>>()
  /** The turn that the SDK's next request reads, in place of sending one. */
  private replaying: { turn: ShownTurn; answerId: string | undefined } | undefined
  private lastMessageId: string | undefined
  /** A request is being prepared, or an answer is being left, so no other turn may be shown yet. */
  private busy = 0
  private readonly afterBusy: ((value?: unknown) => void)[] = []
  /** Resolves once the app's last request has its clip, or has failed. */
  private lastRequest = Promise.resolve()
  private onStarted: (() => void) | undefined

  constructor(
    private readonly client: PaperclipClient,
    private readonly chat: AbstractChat<Message>,
    private readonly owner: { options(): ChatOptions<Message>; onChange(): void },
  ) {
    const { sendMessage, regenerate, stop, addToolOutput, addToolApprovalResponse } = chat
    this.sdk = { sendMessage, regenerate, stop, addToolOutput, addToolApprovalResponse }
    this.notes = new Notes(client)
  }

  get isSynced(): boolean {
    return this.turns?.isSynced ?? false
  }

  follow(): void {
    // An idle observer is `restoring` only while the client's scope is not known.
    if (this.turns || this.client.observeClip().getSnapshot().restoring) return
    this.turns = new TurnList(this.client, this.chat.id, () => this.update())
    // A page's first use of `localStorage` blocks it for a while, which is better now than at its first message.
    this.notes.get('browser')
    if (this.shown?.clip.getSnapshot().request) this.turns.add(this.shown.clip)
  }

  /** The job goes on, and its callbacks wait for whoever shows the chat next. */
  unfollow(): void {
    this.turns?.close()
    this.turns = undefined
    this.earlier.splice(0).forEach((turn) => turn.release())
    this.shown?.release()
    this.branches.clear()
    void this.leaveAnswer()
  }

  /** Makes the app's requests one at a time, each on the whole conversation. */
  async request(make: () => Promise<void>, { replacesAnswer }: { replacesAnswer: boolean }): Promise<void> {
    // The SDK's own queue keeps its requests apart.
    if (this.owner.options().experimental_queue) return this.restored().then(make)
    let answered: Promise<void> | undefined
    const start = async (): Promise<void> => {
      await this.makeWay(replacesAnswer)
      await new Promise<void>((resolve) => {
        this.onStarted = resolve
        answered = make()
        answered.then(resolve, () => resolve())
      })
    }
    await (this.lastRequest = this.lastRequest.then(() => this.restored()).then(() => this.whileBusy(start())))
    return answered
  }

  async stop(): Promise<void> {
    // The SDK's queue counts on a stop that begins at once.
    if (!this.owner.options().experimental_queue) await this.lastRequest
    if (!this.shown && this.turns) await this.restored()
    await this.stopAnswer()
  }

  reply(reply: Reply): void | PromiseLike<void> {
    // A tool has outlasted its page, and a logout or a later turn has erased the one that called it.
    if (!this.turns && this.shown?.isSentFromHere === false) return
    this.shown?.keepReply(reply)
    return this.applyReply(reply)
  }

  /** For a tool call that has run before. It is not awaited, since the SDK takes it only after that call. */
  restoreOutput(toolCallId: string): void {
    for (const reply of this.shown?.keptOutputs(toolCallId) ?? []) void this.applyReply(reply)
  }

  /** The SDK asks for an answer's id just before it makes the request. Every page has to give it the same one. */
  nameMessage(newId: () => string): string {
    return (this.lastMessageId = this.replaying?.answerId ?? newId())
  }

  /** The stream for a request of the SDK's. */
  async answer(send: SendOptions<Message>): Promise<ReadableStream<UIMessageChunk>> {
    const replayed = this.replaying?.turn
    this.replaying = undefined
    return (replayed ?? (await this.whileBusy(this.send(send)))).stream()
  }

  endReading(): void {
    this.shown?.endReading()
    queueMicrotask(() => this.update())
  }

  private async restored(): Promise<void> {
    // A child's effect runs before the one that subscribes.
    await Promise.resolve()
    if (this.owner.options().id !== undefined) await this.turns?.synced
    if (this.shown?.isCleared) await this.forget(this.shown)
  }

  private async makeWay(replacesAnswer: boolean): Promise<void> {
    const { shown } = this
    if (!shown?.isReading) return
    const { ended, request } = shown.clip.getSnapshot()
    if (ended) return shown.read
    if (replacesAnswer) return this.stopAnswer()
    // The answer goes on as a branch, which joins the conversation when it ends.
    this.included = replacedBy(request?.meta)
    await this.leaveAnswer()
  }

  private async stopAnswer(): Promise<void> {
    const [{ shown }, answer] = [this, this.chat.lastMessage]
    // A cancelled clip is read no further, and its cached copy may be behind the screen.
    if (shown?.isReading && answer?.role === 'assistant') shown.keepReply({ stoppedAt: answer })
    const locking = shown?.cancel()
    if (locking) await locking
    await this.sdk.stop()
  }

  private async leaveAnswer(): Promise<void> {
    if (!this.shown?.isReading) return
    this.shown.leave()
    await this.whileBusy(this.sdk.stop())
  }

  private applyReply(reply: Reply): void | PromiseLike<void> {
    if ('output' in reply) return this.sdk.addToolOutput(reply.output as never)
    if ('approval' in reply) return this.sdk.addToolApprovalResponse(reply.approval as never)
    // A cancel that came too late has left the whole answer.
    if (this.shown?.clip.getSnapshot().status !== 'cancelled') return
    this.chat.messages = [
      ...this.chat.messages.filter(({ id }) => id !== reply.stoppedAt.id),
      reply.stoppedAt as Message,
    ]
  }

  private async whileBusy<Result>(work: Promise<Result>): Promise<Result> {
    this.busy++
    try {
      return await work
    } finally {
      this.busy--
      this.afterBusy.splice(0).forEach((resolve) => resolve())
      queueMicrotask(() => this.update())
    }
  }

  private async send(send: SendOptions<Message>): Promise<ShownTurn> {
    const [options, answerId] = [this.owner.options(), this.lastMessageId]
    const input = await routeBody(options, send)
    send.abortSignal?.throwIfAborted()
    // These messages are from before a logout.
    if (this.shown?.isCleared) throw stopped()
    const replaces = lastOfEachSeries([...this.included, ...this.stopBranchesOutside(send.messages.slice(0, -1))])
    const series = this.lastSentId && isCovered(this.lastSentId, replaces) ? seriesOf(this.lastSentId) : randomName()
    const id = newTurnId(browserName(this.notes), series, this.shown ? [this.shown.id] : [])
    const clip = startTurn(this.client, options, send, { id, input, answerId, replaces })
    const { request, error } = clip.getSnapshot()
    if (!request) throw error
    this.lastSentId = id
    const turn = this.setShown(clip, TurnCallbacks.begin(this.notes, id))
    this.turns?.add(clip)
    this.onStarted?.()
    return turn
  }

  /** An edit or a regeneration also replaces the branches that it cuts off. Returns the ids of their turns. */
  private stopBranchesOutside(history: Message[]): string[] {
    const clips = [...this.branches.values()].filter((branch) => !branch.isAskedIn(history)).map(({ clip }) => clip)
    for (const clip of clips) if (!clip.getSnapshot().ended) clip.cancel()
    return clips.flatMap(idsUpTo)
  }

  private setShown(clip: ClipHandle, callbacks: TurnCallbacks): ShownTurn {
    this.included = idsUpTo(clip)
    this.branches.clear()
    if (this.shown && this.shown.id !== clip.id) {
      const unfinished = this.earlier.filter((turn) => turn.isLeft && !isCovered(turn.id, this.included))
      for (const turn of this.earlier) if (!unfinished.includes(turn)) turn.release()
      this.earlier = [...unfinished, this.shown]
    }
    const isLast = async (): Promise<boolean> => {
      await this.turns?.synced
      return this.turns?.latest[0] === clip
    }
    return (this.shown = new ShownTurn(this.client, clip, callbacks, isLast))
  }

  private update(): void {
    const { turns, shown } = this
    if (turns && !this.busy) {
      const [last, ...branches] = turns.latest
      const isDue = last && (!shown || last.id > shown.id || (last.id === shown.id && shown.needsReplay))
      if (isDue) void (shown?.isReading ? this.leaveAnswer() : this.replay(last, turns))
      else if (shown?.clip.getSnapshot().clipId === null) void this.forget(shown)
      if (last === this.shown?.clip) branches.forEach((branch) => void this.join(branch, turns))
    }
    this.owner.onChange()
  }

  /** Has the SDK make the turn's request again, so that it builds the answer just as it did in the page that sent it. */
  private async replay(clip: ClipHandle, turns: TurnList): Promise<void> {
    const sent = readTurn<Message>(clip.getSnapshot().request)!
    const resumed = this.shown?.id === clip.id ? this.shown.resumableCallbacks : undefined
    const turn = this.setShown(clip, resumed ?? new TurnCallbacks(this.notes, clip.id, turns.openedAt))
    // The SDK may change the message that an answer continues.
    const continued = continuedMessage(sent)
    this.chat.messages = sent.messages.map((message) => (message === continued ? structuredClone(message) : message))
    this.replaying = { turn, answerId: sent.answerId }
    // Its public methods choose for themselves which message to continue, and `regenerate` empties its queue.
    await this.chat['makeRequest'](sent.call)
    const isCurrent = (): boolean => turn === this.shown && !turn.isLeft
    for (const reply of turn.otherKeptReplies()) if (isCurrent()) await this.applyReply(reply)
    if (isCurrent()) this.preferLaterHistory()
  }

  /** The app's own `messages` go on from this turn if the chat went on elsewhere, and the server has since expired it. */
  private preferLaterHistory(): void {
    const [given, last] = [this.owner.options().messages ?? [], this.chat.lastMessage]
    const goesOn = given.slice(0, -1).some(({ id }) => id === last?.id)
    if (goesOn && last?.role === 'assistant') this.chat.messages = given
  }

  /** A logout, or the removal of the chat, takes it from the screen. */
  private async forget(turn: ShownTurn): Promise<void> {
    if (!turn.isCleared && !(await this.turns?.isRemovedWith(turn.id))) return
    await this.leaveAnswer()
    if (turn !== this.shown) return
    turn.release()
    this.shown = undefined
    this.included = []
    this.branches.clear()
    this.chat.messages = []
    // Version 6 of the SDK has no queue.
    this.chat.experimental_queuedMessages?.forEach(({ id }) => this.chat.experimental_removeQueuedMessage(id))
    this.chat.clearError()
    this.update()
  }

  private async join(clip: ClipHandle, turns: TurnList): Promise<void> {
    if (this.branches.has(clip.id)) return
    const branch = new Branch(clip, this.chat.messages)
    this.branches.set(clip.id, branch)
    this.chat.messages = branch.withMessages(this.chat.messages)
    const answer = await branch.answer
    // A request that is being prepared has taken its messages already.
    while (this.busy) await new Promise((resolve) => this.afterBusy.push(resolve))
    if (this.branches.get(clip.id) !== branch) return
    if (!clip.getSnapshot().ended) return void this.branches.delete(clip.id)
    // Where both turns continue one message, the later one stands.
    const continued = continuedMessage(readTurn(this.shown!.clip.getSnapshot().request))
    if (answer.message.id !== continued?.id) this.chat.messages = branch.withAnswer(this.chat.messages, answer.message)
    this.included = lastOfEachSeries([...this.included, ...idsUpTo(clip)])

    const own = this.earlier.find(({ id }) => id === clip.id)?.resumableCallbacks
    const callbacks = own ?? new TurnCallbacks(this.notes, clip.id, turns.openedAt)
    try {
      if (callbacks.needsLead('end')) await callbacks.lead()
      branch.runCallbacks(answer, callbacks, this.owner.options(), this.chat.messages)
    } finally {
      callbacks.release()
    }
  }
}

function idsUpTo(clip: ClipHandle): string[] {
  return lastOfEachSeries([...replacedBy(clip.getSnapshot().request?.meta), clip.id])
}
