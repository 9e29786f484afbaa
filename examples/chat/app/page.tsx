import { generateId } from 'ai'
import { redirect } from 'next/navigation'
import type { ReactNode } from 'react'
import { currentUser } from '../lib/session'
import { signIn } from './actions'

export default async function Home({ searchParams }: { searchParams: Promise<object> }): Promise<ReactNode> {
  if (await currentUser()) redirect(`/chat/${generateId()}`)
  return (
    <form action={signIn} className="login">
      <h1>Chat</h1>
      <input name="account" aria-label="Account" placeholder="Any account name" autoComplete="username" required />
      <input name="password" aria-label="Password" placeholder="Password" type="password" required />
      {'refused' in (await searchParams) && <p role="alert">Wrong account or password.</p>}
      <button>Sign in</button>
    </form>
  )
}
