import type { UIMessage } from 'ai'
import type { ClipSummary } from 'paperclip-client'
import type { ReactElement } from 'react'
import { CHAT_MODEL } from '../../contract'
import { Button } from '../common/button'
import { isCutOff } from '../common/connection'
import { formatMoment } from '../common/format'
import { useServerList } from '../common/use-server-list'
import { isRunning } from '../report/items'

const CHAT_TAG_PREFIX = 'chat:'

interface Props {
  shownId: string
  onShow: (chatId: string) => void
}

/** A turn's request holds the whole chat. The list leaves out a request that is large. */
function titleOf({ request }: Pick<ClipSummary, 'request'>): string {
  const [first] = (request?.input as { messages?: UIMessage[] } | undefined)?.messages ?? []
  return first?.parts.find((part) => part.type === 'text')?.text ?? 'A long chat'
}

/** Every chat stays within reach here, also one whose answer is still being written. */
export function ChatList({ shownId, onShow }: Props): ReactElement {
  const { clips: turns, showMore } = useServerList(CHAT_MODEL)
  const isOffline = isCutOff(turns.connection)
  const latestTurns = new Map<string, (typeof turns)[number]>()
  for (const turn of turns) {
    const chatId = turn.tags.find((tag) => tag.startsWith(CHAT_TAG_PREFIX))?.slice(CHAT_TAG_PREFIX.length)
    if (chatId && !latestTurns.has(chatId)) latestTurns.set(chatId, turn)
  }

  return (
    <section className="history" aria-labelledby="chats-title">
      <Button onClick={() => onShow(crypto.randomUUID())}>New chat</Button>
      <h2 id="chats-title">Chats</h2>
      {turns.length === 0 && isOffline && <p className="hint">The chats need a connection to load.</p>}
      {turns.length === 0 && !isOffline && !turns.loading && (
        <p className="hint">Chats appear here, in every browser.</p>
      )}
      <ul>
        {[...latestTurns].map(([chatId, turn]) => (
          <li key={chatId}>
            <Button className="row" aria-current={chatId === shownId} onClick={() => onShow(chatId)}>
              <strong dir="auto">{titleOf(turn)}</strong>
              <small>
                {formatMoment(turn.createdAt)}
                {isRunning(turn) && ' · answering'}
              </small>
            </Button>
          </li>
        ))}
      </ul>
      {showMore && <Button onClick={showMore}>Show older chats</Button>}
    </section>
  )
}
