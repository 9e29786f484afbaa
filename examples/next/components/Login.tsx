import { useState, type ReactNode, type SubmitEvent } from 'react'
import { signIn } from '../lib/account'

export function Login({ onSignedIn, children }: { onSignedIn?(): void; children?: ReactNode }): ReactNode {
  const [problem, setProblem] = useState<string | null>(null)
  const [isPending, setIsPending] = useState(false)

  async function submit(event: SubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault()
    if (isPending) return
    const form = event.currentTarget
    setIsPending(true)
    setProblem(null)
    const outcome = await signIn(new FormData(form))
    setIsPending(false)
    setProblem(outcome)
    if (outcome) return
    form.reset()
    onSignedIn?.()
  }

  return (
    <form onSubmit={submit} className="login">
      <label>
        Account{' '}
        <input name="account" autoComplete="username" placeholder="Any name" maxLength={64} required autoFocus />
      </label>
      <label>
        Password <input name="password" type="password" autoComplete="current-password" required />
      </label>
      {problem && <p role="alert">{problem}</p>}
      {/* A button that is `disabled` would lose the keyboard's focus. */}
      <button className="primary" aria-disabled={isPending}>
        Sign in
      </button>
      {children}
    </form>
  )
}
