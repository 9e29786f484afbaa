import type { PaperclipClient } from 'paperclip-client'
import { useClips, usePaperclip } from 'paperclip-client/react'
import { useRef, type ReactNode } from 'react'
import { Login } from './Login'

export function Account({ name, onSignOut }: { name: string; onSignOut(client: PaperclipClient): void }): ReactNode {
  const client = usePaperclip()
  const dialog = useRef<HTMLDialogElement>(null)
  const close = (): void => dialog.current?.close()
  const hasUnsentFile = useClips().some(({ status }) => status === 'starting')

  function signOut(): void {
    if (!hasUnsentFile || confirm('A file has not been sent yet. Sign out and discard it?')) onSignOut(client)
  }

  return (
    <div className="row">
      <span>
        Signed in as <strong>{name}</strong>
      </span>
      <div className="row">
        <button onClick={() => dialog.current?.showModal()}>Switch account</button>
        <button onClick={signOut}>Sign out</button>
      </div>
      <dialog ref={dialog} className="card" aria-label="Switch account">
        <h2>Switch account</h2>
        <Login onSignedIn={close}>
          <button type="button" onClick={close}>
            Close
          </button>
        </Login>
      </dialog>
    </div>
  )
}
