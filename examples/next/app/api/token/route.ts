import { signToken } from 'paperclip-client/token'
import { currentUser } from '../../../lib/session'

/** Gives whoever is signed in a token for the Paperclip server. */
export async function POST(): Promise<Response> {
  const user = await currentUser()
  if (!user) return new Response(null, { status: 401 })
  return Response.json({ user, token: await signToken({ sub: user }, process.env.PAPERCLIP_JWT_SECRET) })
}
