// `npm run example:agents`: the server, the demo and the three agents. Arguments go to the server.
import { once } from 'node:events'
import { mkdirSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { startDemo } from '../../scripts/lib/demo'
import { ANALYST, NOTIFIER, WATCHER } from './contract'
import { besideExample, launch, type Settings } from './launch'

const RESTART_SECONDS = 20

/** Stands in for a real webhook, and prints what it is sent. */
async function printingWebhook(): Promise<string> {
  const server = createServer(async (request, response) => {
    console.log(`Webhook: ${await text(request).catch(String)}`)
    response.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

async function keepRunning(agentId: string, settings: Settings): Promise<never> {
  for (;;) {
    const agent = await launch(agentId, settings, true)
    await agent.exited
    console.log(`${agentId} has stopped, and starts again in ${RESTART_SECONDS} seconds.`)
    await sleep(RESTART_SECONDS * 1000)
  }
}

// A short heartbeat, so that a killed agent shows as failed within seconds.
process.env.PAPERCLIP_HEARTBEAT_MS ??= '2000'
const { serverUrl, demoUrl, logins } = await startDemo([
  '--schemas',
  besideExample('schemas'),
  ...process.argv.slice(2),
])
const settings: Settings = {
  PAPERCLIP_URL: serverUrl,
  PAPERCLIP_TOKEN: await logins.agentToken(),
  INBOX: process.env.INBOX ?? besideExample('inbox'),
  WEBHOOK_URL: process.env.WEBHOOK_URL ?? (await printingWebhook()),
  PACE_MS: process.env.PACE_MS ?? '30',
}
mkdirSync(settings.INBOX, { recursive: true })

console.log(`\nOpen ${demoUrl}#/agents and copy a text file into ${settings.INBOX}`)
console.log(`Then try \`kill -9\` on the ${ANALYST}'s process.\n`)
await Promise.all([NOTIFIER, ANALYST, WATCHER].map((agentId) => keepRunning(agentId, settings)))
