import { agentStatus } from 'paperclip-client'
import { expect } from 'vitest'
import { rig, shows } from './rig'

const test = rig({ args: ['--heartbeat-ms', '500'] })

const PAGES = [1, 2, 3, 4, 5]
const DEATHS = 4

test('a death counts against the message in hand, and giving up on it is announced', async ({ client, connect }) => {
  const [channel, heard, begun] = [client.channel(), [], []]
  channel.onMessage((message) => heard.push(message))
  await shows(channel, { connection: 'live' })
  const sender = channel.bind('sender')

  /** Binds the worker in a new client. It never gets past the first page. */
  async function startWorker() {
    const [own, received] = [connect(), new Set()]
    own.channel().onMessage(({ type, payload }) => type === 'read' && received.add(payload.page))
    const agent = own.channel().bind('worker')
    agent.on('read', ({ page }) => {
      begun.push(page)
      if (page === 1) return new Promise(() => {})
    })
    await agent.ready
    return { agent, received, die: () => own.dispose() }
  }

  let worker = await startWorker()
  for (const page of PAGES) void sender.send('worker', 'read', { page }, { fallback: () => {} })
  for (let death = 1; death <= DEATHS; death++) {
    await expect.poll(() => [worker.received.size, begun.length]).toEqual([PAGES.length, death])
    // An agent's messages keep their order, so its acknowledgements are stored before this is.
    await worker.agent.emit('last_words')
    worker.die()
    await shows(channel, { agents: { worker: { state: 'failed' } } })
    worker = await startWorker()
  }

  await expect.poll(() => begun).toEqual([1, 1, 1, 1, 2, 3, 4, 5])
  const { seq } = heard.find(({ type }) => type === 'read')
  await expect
    .poll(() => heard.filter(({ payload }) => payload.abandoned))
    .toMatchObject([
      {
        type: 'circuit_breaker_tripped',
        from: 'sender',
        payload: { target: 'worker', abandoned: { type: 'read', seq } },
      },
    ])
})

test('an agent that has left is told from one that has finished its work, by a later reader too', async ({
  client,
  connect,
}) => {
  const channel = client.channel('chn_leaving')
  const worker = channel.bind('worker')
  worker.on('read', () => {})
  await worker.ready
  await channel.bind('sender').send('worker', 'read', {}, { fallback: () => {} })
  await shows(channel, { agents: { worker: { state: 'done', left: false } } })

  await worker.unbind()
  const later = connect().channel('chn_leaving')
  later.subscribe(() => {})
  await shows(later, { agents: { worker: { state: 'done', left: true } } })
  expect(agentStatus(later.getSnapshot(), 'worker').left).toBe(true)
  channel.bind('worker')
  await shows(later, { agents: { worker: { state: 'ready', left: false } } })
})
