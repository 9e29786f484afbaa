import { createHash, timingSafeEqual } from 'node:crypto'
import { z } from 'zod'
import { startSession } from '../../../lib/session'

const credentials = z.object({ account: z.string().trim().toLowerCase().min(1).max(64), password: z.string() })

/** Put your own user store here. In this example every account has the password in EXAMPLE_PASSWORD. */
function passwordMatches(password: string): boolean {
  const expected = process.env.EXAMPLE_PASSWORD
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest()
  return !!expected && timingSafeEqual(hash(password), hash(expected))
}

/** Signs in. Unlike a POST, a PUT cannot come from another site's form. */
export async function PUT(request: Request): Promise<Response> {
  const { data } = credentials.safeParse(await request.json().catch(() => null))
  if (!data || !passwordMatches(data.password)) return new Response(null, { status: 401 })
  await startSession(data.account)
  return new Response(null, { status: 204 })
}
