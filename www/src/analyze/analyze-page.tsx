import type { ClipRequest } from 'paperclip-client'
import { useClipState } from 'paperclip-client/react'
import { useRef, type ReactElement } from 'react'
import { hrefOf } from '../route'
import { History } from './history'
import { OwnReport } from './own-report'
import { Picker } from './picker'
import { Welcome } from './welcome'

export function AnalyzePage({ clipId }: { clipId: string | undefined }): ReactElement {
  const fileInput = useRef<HTMLInputElement>(null)
  const stage = useRef<HTMLDivElement>(null)
  // The key brings the latest report back after a reload. A link to a past one wins over it.
  const latest = useClipState({ key: 'analysis', select: (state) => state.clipId })
  const { state, cancel, answer } = useClipState({ key: 'analysis', clipId })

  function start(request: ClipRequest): void {
    latest.startClip(request)
    location.hash = hrefOf('analyze')
  }

  // On a phone the report lies between the picker and the history, out of sight of both.
  const scrollToReport = (): void => stage.current?.scrollIntoView()

  function letGoOf(removedId: string): void {
    if (removedId === latest.state) latest.reset()
    if (removedId === clipId) location.hash = hrefOf('analyze')
  }

  return (
    <div className="analyze">
      <Picker inputRef={fileInput} onStart={start} onDone={scrollToReport} />
      <div className="stage" ref={stage}>
        {state.clipId && !state.removed ? (
          <OwnReport
            key={state.clipId}
            state={state}
            onCancel={cancel}
            onAnswer={answer}
            onChooseAnother={() => fileInput.current?.click()}
          />
        ) : (
          !state.restoring && <Welcome />
        )}
      </div>
      <History shownId={state.clipId} onOpen={scrollToReport} onRemoved={letGoOf} />
    </div>
  )
}
