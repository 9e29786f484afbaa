// Posts all the news in the session to a webhook, in order, and each piece until it is taken.
import type { Envelope } from 'paperclip-client'
import { appendFileSync, readFileSync } from 'node:fs'
import { join as joinPath } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { NEWS_SESSION, NOTIFIER, type News } from './contract'
import { join, setting } from './join'
import { eventOf, EVENTS } from './news'

const FIRST_RETRY_MS = 500
const LONGEST_RETRY_MS = 60_000

const webhook = setting('WEBHOOK_URL')
/** Lists the news that the webhook has taken, so that a restart posts only the rest. */
const postedPath = joinPath(setting('INBOX'), '.posted')
const posted = new Set(readFileSync(postedPath, { encoding: 'utf8', flag: 'a+' }).split('\n'))
const { client, agent } = join(NOTIFIER)
const session = client.session(NEWS_SESSION)

// A session that has expired begins again at `seq` 1, so the time is part of the id.
const idOf = ({ seq, timestamp }: Envelope): string => `${timestamp}-${seq}`

async function post(id: string, body: object): Promise<void> {
  const response = await fetch(webhook, {
    method: 'POST',
    // A crash can repeat the last post, and the receiver can tell that by its id.
    headers: { 'content-type': 'application/json', 'idempotency-key': id },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(10_000),
  })
  await response.body?.cancel()
  if (!response.ok) throw new Error(`The webhook answered ${response.status}.`)
}

async function postUntilTaken(envelope: Envelope): Promise<void> {
  const { event, payload } = eventOf(envelope.payload as News)
  for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_RETRY_MS)) {
    try {
      return await post(idOf(envelope), { event, ...payload })
    } catch (error) {
      agent.emit('webhook_failed', { reason: (error as Error).message }).catch(console.error)
      await sleep(waitMs)
    }
  }
}

async function postWhatIsNew(): Promise<void> {
  for (const envelope of session.getSnapshot().envelopes) {
    if (posted.has(idOf(envelope))) continue
    await postUntilTaken(envelope)
    posted.add(idOf(envelope))
    appendFileSync(postedPath, `${idOf(envelope)}\n`)
  }
}

let posting = Promise.resolve()
const catchUp = (): Promise<void> => (posting = posting.then(postWhatIsNew))

session.subscribe(() => void catchUp())
// The session alone would do. With a handler, the page shows this agent as `processing` while it catches up.
for (const event of EVENTS) agent.on(event, catchUp)
