import type { ClipRequest } from 'paperclip-client'
import { useState, type ReactElement, type Ref } from 'react'
import { flushSync } from 'react-dom'
import { REPORT_MODEL, type ReportInput, type ReportMeta } from '../../contract'
import { Button } from '../common/button'
import { Notice, type Problem } from '../common/notice'
import { Switch } from '../common/switch'
import type { Document } from '../documents/document'
import { readDocument } from '../documents/read-document'
import { DropZone } from './drop-zone'
import sampleText from './sample.txt?raw'

const sample = new File([sampleText], 'A river from source to sea.txt', { type: 'text/plain' })

interface Props {
  inputRef: Ref<HTMLInputElement>
  onStart: (request: ClipRequest) => void
  /** Called when a report has started and the picker has nothing to say. */
  onDone: () => void
}

function requestFor({ file, title, note }: Document, input: ReportInput): ClipRequest {
  const meta: ReportMeta = { title, note }
  // The history is the server's list of the clips that have this tag.
  return { model: REPORT_MODEL, input, file_attachments: [file], meta, tags: [REPORT_MODEL] }
}

export function Picker({ inputRef, onStart, onDone }: Props): ReactElement {
  const [input, setInput] = useState<ReportInput>({ slow: true, asks: true })
  const [activity, setActivity] = useState('')
  const [problems, setProblems] = useState<Problem[]>([])

  /** Each file becomes a job of its own, and one that cannot be read stops no other. */
  async function start(files: File[]): Promise<void> {
    setProblems([])
    let started = 0
    for (const file of files) {
      setActivity(`Opening ${file.name}…`)
      try {
        onStart(requestFor(await readDocument(file), input))
        started++
      } catch (problem) {
        setProblems((earlier) => [...earlier, problem as Problem])
      }
    }
    // The page has its new height before anything scrolls it.
    flushSync(() => setActivity(started > 1 ? `${started} reports were started. Each is in the history.` : ''))
    if (files.length === 1 && started === 1) onDone()
  }

  return (
    <section className="picker card" aria-label="New report">
      <DropZone inputRef={inputRef} onFiles={(files) => void start(files)} />
      <p className="hint" role="status">
        {activity}
      </p>
      {problems.map((problem, index) => (
        <Notice key={index} problem={problem} />
      ))}
      <Button className="button primary" onClick={() => void start([sample])}>
        Use the sample
      </Button>
      <div>
        <Switch label="Slow enough to watch" checked={input.slow} onChange={(slow) => setInput({ ...input, slow })} />
        <Switch label="Ask me a question" checked={input.asks} onChange={(asks) => setInput({ ...input, asks })} />
      </div>
    </section>
  )
}
