import { PaperclipProvider, useClipState } from 'paperclip-client/react'
import type { ReactElement } from 'react'
import { Notice } from '../common/notice'
import { Brand } from '../masthead/brand'
import { JobHeader } from '../report/job-header'
import { Report } from '../report/report'

interface Props {
  clipId: string | undefined
  token: string | undefined
}

const BAD_LINK = {
  message: 'This link does not open a report.',
  suggestion: 'It may be incomplete or too old, or the report was removed. Ask its owner for a new one.',
}

/** A guest has a client of their own. Its token reads one clip, and with no `scope` it stores nothing. */
export function SharedPage({ clipId, token }: Props): ReactElement {
  return (
    <>
      <header className="masthead guest">
        <Brand />
        <p className="hint">Shared with you, to read only</p>
      </header>
      <main className="narrow">
        {clipId && token ? (
          <PaperclipProvider headers={{ authorization: `Bearer ${token}` }}>
            <SharedReport clipId={clipId} />
          </PaperclipProvider>
        ) : (
          <Notice problem={BAD_LINK} />
        )}
      </main>
    </>
  )
}

function SharedReport({ clipId }: { clipId: string }): ReactElement {
  const { state } = useClipState({ clipId })
  const code = (state.error ?? state.connectionError)?.code
  if (code === 'CLIP_NOT_FOUND' || code === 'CLIP_UNAUTHORIZED') return <Notice problem={BAD_LINK} />
  return (
    <Report state={state}>
      <JobHeader state={state} />
    </Report>
  )
}
