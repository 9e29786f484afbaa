'use client'
import { useClipState } from 'paperclip-client/react'

export default function Page() {
  const { state, startClip } = useClipState({ key: 'story' })
  return (
    <main>
      <button disabled={state.restoring} onClick={() => startClip({ model: 'story', input: 'bees' })}>
        Write
      </button>
      <p>{`${state.status}: ${state.text}`}</p>
    </main>
  )
}
