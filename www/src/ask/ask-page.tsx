import { useEffect, useState, type ReactElement } from 'react'
import { callBackend } from '../backend-calls'
import { useStored } from '../common/use-stored'
import { Chat } from './chat'
import { ChatList } from './chat-list'
import { ConnectHelp } from './connect-help'

/** Until the backend has said otherwise, as when it is out of reach, a model is taken to be there. */
function useHasModel(): boolean {
  const [hasModel, setHasModel] = useState(true)
  useEffect(() => {
    callBackend('model').then(
      ({ connected }) => setHasModel(connected),
      () => {},
    )
  }, [])
  return hasModel
}

export function AskPage(): ReactElement {
  const [chatId, setChatId] = useStored('sessionStorage', 'demo chat', crypto.randomUUID())

  function show(id: string): void {
    setChatId(id)
    // On a phone the list is below the chat.
    scrollTo(0, 0)
  }

  if (!useHasModel()) return <ConnectHelp />
  return (
    <div className="ask">
      <Chat key={chatId} id={chatId} />
      <ChatList shownId={chatId} onShow={show} />
    </div>
  )
}
