import { createClient, type Agent, type PaperclipClient } from 'paperclip-client'
import { CHANNEL } from './contract'

export function setting(name: string): string {
  const value = process.env[name]
  if (!value) throw new Error(`Set ${name}, or start the agents with \`npm run example:agents\`.`)
  return value
}

/** Binds this process as an agent. When asked to stop it leaves first, so that it is not reported failed. */
export function join(agentId: string): { client: PaperclipClient; agent: Agent } {
  const token = process.env.PAPERCLIP_TOKEN
  const headers = token ? { authorization: `Bearer ${token}` } : undefined
  const client = createClient({ baseUrl: setting('PAPERCLIP_URL'), headers })
  const agent = client.channel(CHANNEL).bind(agentId)
  process.once('SIGTERM', () => {
    // The server may be stopping too.
    setTimeout(() => process.exit(), 2000)
    void agent.unbind().finally(() => process.exit())
  })
  console.log(`${agentId} is running as process ${process.pid}`)
  return { client, agent }
}
