'use server'

import { createHash, timingSafeEqual } from 'node:crypto'
import { redirect } from 'next/navigation'
import { endSession, startSession } from '../lib/session'

const digest = (text: unknown): Buffer => createHash('sha256').update(String(text)).digest()

/** Put your own user store here. In this example every account has the password in EXAMPLE_PASSWORD. */
export async function signIn(form: FormData): Promise<void> {
  const [user, expected] = [String(form.get('account')).trim().toLowerCase(), process.env.EXAMPLE_PASSWORD]
  if (!user || !expected || !timingSafeEqual(digest(form.get('password')), digest(expected))) redirect('/?refused')
  await startSession(user)
  redirect('/')
}

export async function signOut(): Promise<void> {
  await endSession()
}
