import { createClient } from 'paperclip-client'
import { PaperclipDevtools } from 'paperclip-client/devtools'
import { PaperclipProvider } from 'paperclip-client/react'
import { Suspense, type ReactElement } from 'react'
import { OWNER } from '../contract'
import { AgentsPage } from './agents/agents-page'
import { AnalyzePage } from './analyze/analyze-page'
import { LazyAskPage } from './ask/lazy-ask-page'
import { loginHeaders } from './backend-calls'
import { Masthead } from './masthead/masthead'
import { useRoute } from './route'
import { SharedPage } from './shared/shared-page'

// A scope turns the IndexedDB cache on, and says whose it is. The client does nothing until it is used.
const client = createClient({ scope: OWNER, headers: loginHeaders })

export function App(): ReactElement {
  const { page, clipId, token } = useRoute()
  if (page === 'shared') return <SharedPage key={token} clipId={clipId} token={token} />
  return (
    <PaperclipProvider client={client}>
      <Masthead page={page} />
      <main>
        {page === 'analyze' && <AnalyzePage clipId={clipId} />}
        <Suspense>{page === 'ask' && <LazyAskPage />}</Suspense>
        {page === 'agents' && <AgentsPage />}
      </main>
      <PaperclipDevtools />
    </PaperclipProvider>
  )
}
