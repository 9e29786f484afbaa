// The React component that every client renders through. It is on the page before the job starts.
import { useLayoutEffect, type ComponentType, type ReactNode } from 'react'
import { createRoot } from 'react-dom/client'
import { exposeSteps, job, type Steps, type View } from './steps'

export interface Contender extends Steps {
  useView(): View
  wrap?(children: ReactNode): ReactNode
  Text?: ComponentType<{ children?: string }>
}

function PlainText({ children }: { children?: string }): ReactNode {
  return (
    <div id="text" style={{ whiteSpace: 'pre-wrap' }}>
      {children}
    </div>
  )
}

export function enter({ useView, wrap = (children) => children, Text = PlainText, ...steps }: Contender): void {
  const noteRender = exposeSteps(steps)

  function Result(): ReactNode {
    const view = useView()
    useLayoutEffect(() => noteRender(view))
    const lastData = view.items?.at(-1)?.data
    return (
      <main hidden={!job.isShown}>
        <Text>{view.text}</Text>
        <output>{Array.isArray(lastData) ? lastData.length : view.items?.length}</output>
        <output>{view.file?.size}</output>
      </main>
    )
  }

  createRoot(document.getElementById('root')!).render(wrap(<Result />))
}
