'use client'

import type { PaperclipClient } from 'paperclip-client'
import { PaperclipProvider } from 'paperclip-client/react'
import { useEffect, useState, type ReactNode } from 'react'
import { headersFor, refreshAccount, signOut, useAccount } from '../lib/account'
import { keepAppOffline } from '../lib/offline'
import { Account } from './Account'
import { History } from './History'
import { Login } from './Login'
import { Report } from './Report'

export function App(): ReactNode {
  const account = useAccount()
  const [eraseProblem, setEraseProblem] = useState('')
  useEffect(keepAppOffline, [])

  // A switch of account keeps the last one's reports in the browser. Signing out erases those of all accounts.
  function leave(client: PaperclipClient): void {
    setEraseProblem('')
    client.clear({ allScopes: true }).catch((error) => setEraseProblem(`${error.message} ${error.suggestion}`))
    signOut()
  }

  if (account === undefined) return null
  if (account === null) {
    return (
      <main className="card welcome">
        <h1>CSV reports</h1>
        {eraseProblem && <p role="alert">{eraseProblem}</p>}
        <Login />
      </main>
    )
  }
  // `scope` keeps each account's reports apart in this browser.
  return (
    <PaperclipProvider key={account} scope={account} headers={() => headersFor(account)} onUserChange={refreshAccount}>
      <header>
        <h1>CSV reports</h1>
        <Account name={account} onSignOut={leave} />
      </header>
      <main className="workspace">
        <Report />
        <History />
      </main>
    </PaperclipProvider>
  )
}
