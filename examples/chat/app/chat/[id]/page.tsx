import { redirect } from 'next/navigation'
import { PaperclipProvider } from 'paperclip-client/react'
import type { ReactNode } from 'react'
import { Chat } from '../../../components/Chat'
import { currentUser } from '../../../lib/session'

export default async function Page({ params }: { params: Promise<{ id: string }> }): Promise<ReactNode> {
  const [{ id }, user] = await Promise.all([params, currentUser()])
  if (!user) redirect('/')
  const chat = <Chat id={id} user={user} />
  return <PaperclipProvider scope={user}>{chat}</PaperclipProvider>
}
