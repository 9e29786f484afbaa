import { PaperclipProvider, useClipState } from 'paperclip-client/react'

function Report() {
  const { state, startClip } = useClipState({ onChunk: ({ data }) => (window.pieces ??= []).push(data) })
  return (
    <>
      <h1>Before the edit</h1>
      <button onClick={() => startClip(window.request)}>Start</button>
      <output>{`${state.status} ${state.text}`}</output>
    </>
  )
}

export function App() {
  return (
    <PaperclipProvider>
      <Report />
    </PaperclipProvider>
  )
}
