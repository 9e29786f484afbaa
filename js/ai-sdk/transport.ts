import type { ChatTransport, UIMessage, UIMessageChunk } from 'ai'
import type { ClipHandle, PaperclipClient } from '..'
import { answerStream } from './answer-stream'
import { hasEnded, listTurns, TurnEraser, type TurnRow } from './erase-turns'
import { Notes } from './notes'
import { TurnCallbacks, type Callback } from './turn-callbacks'
import { browserName, lastOfEachSeries, newTurnId } from './turn-ids'
import { openTurn, routeBody, startTurn, type ChatTransportOptions } from './turn-request'

/** A `ChatTransport` whose answers outlast a drop or a reload. The app keeps the conversation, and calls `resumeStream`. */
export function createChatTransport<Message extends UIMessage = UIMessage>(
  client: PaperclipClient,
  options: ChatTransportOptions<Message>,
): ChatTransport<Message> {
  const notes = new Notes(client)
  let resumes = 0

  async function eraseEarlier(chatId: string, clip: ClipHandle): Promise<void> {
    // A client that has been disposed must not be put to work again.
    if (!(await clip.done).ended) return
    await new TurnEraser(client, chatId).eraseBefore(clip.id, await listTurns(client, chatId, 'server'))
  }

  function read(chatId: string, clip: ClipHandle, callbacks: TurnCallbacks, signal?: AbortSignal) {
    signal?.addEventListener('abort', () => {
      // The SDK also aborts an answer just before it resumes that answer again.
      const resumesBefore = resumes
      queueMicrotask(() => {
        if (resumes === resumesBefore && !clip.getSnapshot().ended) clip.cancel()
        callbacks.release()
      })
    })
    void eraseEarlier(chatId, clip)
    const claim = async (callback: Callback): Promise<boolean> => {
      if (callbacks.needsLead(callback)) await callbacks.lead()
      return callbacks.claim(callback)
    }
    return answerStream(clip, {
      async beforeChunk(chunk) {
        const callback = callbacks.callbackOf(chunk)
        return !callback || (await claim(callback)) ? chunk : withoutCallback(chunk)
      },
      async beforeEnd() {
        if (clip.getSnapshot().ended) await claim('end')
        callbacks.release()
      },
    })
  }

  return {
    resumeStreamIsReplay: true,

    async sendMessages(send) {
      const [input, cached] = await Promise.all([routeBody(options, send), listTurns(client, send.chatId, 'cache')])
      send.abortSignal?.throwIfAborted()
      const earlier = cached.map((row) => row.clipId)
      // The app has the conversation, so this turn replaces all that this browser has sent or read.
      const browser = browserName(notes)
      const id = newTurnId(browser, browser, earlier)
      const callbacks = TurnCallbacks.begin(notes, id)
      const clip = startTurn(client, options, send, { id, input, replaces: lastOfEachSeries([...earlier, id]) })
      return read(send.chatId, clip, callbacks, send.abortSignal)
    },

    async reconnectToStream({ chatId, abortSignal }) {
      resumes++
      const isResumable = (row?: TurnRow): row is TurnRow =>
        !!row && (!hasEnded(row) || new TurnCallbacks(notes, row.clipId).isDue('end'))
      const cached = await listTurns(client, chatId, 'cache')
      const onServer = isResumable(lastOf(cached)) ? [] : await listTurns(client, chatId, 'server')
      const last = lastOf([...cached, ...onServer])
      if (abortSignal?.aborted || !isResumable(last)) return null
      return read(chatId, openTurn(client, last.clipId), new TurnCallbacks(notes, last.clipId), abortSignal)
    },
  }
}

function lastOf(rows: TurnRow[]): TurnRow | undefined {
  return rows.reduce<TurnRow | undefined>((last, row) => (last && last.clipId > row.clipId ? last : row), undefined)
}

/**
 * A transport cannot reach the chat's callbacks. But the SDK reads a tool call's `providerExecuted` twice, first for
 * the message and then to decide on `onToolCall`, which it skips for a call that the provider has run.
 */
function withoutCallback(chunk: UIMessageChunk): UIMessageChunk | undefined {
  if (chunk.type !== 'tool-input-available') return 'transient' in chunk && chunk.transient ? undefined : chunk
  let reads = 0
  return {
    ...chunk,
    get providerExecuted() {
      return reads++ === 0 ? chunk.providerExecuted : true
    },
  }
}
