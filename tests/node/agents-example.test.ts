import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { createClient } from 'paperclip-client'
import { expect, onTestFinished, test } from 'vitest'
import { ANALYST, NEWS_SESSION, NOTIFIER, WAITING_STEP, WATCHER } from '../../examples/agents/contract'
import { besideExample, launch } from '../../examples/agents/launch'
import { removeDir, serve, tempDir } from '../support'
import { startNodes, STORES } from '../support/nodes'

test.each(STORES)(
  'the example loses no document or news when agents are killed and the webhook fails, on %s',
  { timeout: 180_000 },
  async (store) => {
    const nodes = await startNodes(store, ['--schemas', besideExample('schemas'), '--heartbeat-ms', '1000'])
    const inbox = tempDir('inbox')
    const posts = []
    let refusals = 1
    const webhook = await serve(async (request, response) => {
      const post = { ...(await json(request)), id: request.headers['idempotency-key'] }
      if (refusals-- > 0) return void response.writeHead(500).end()
      posts.push(post)
      response.end()
    })
    const observer = createClient({ baseUrl: nodes.first })
    const processes = []
    onTestFinished(async () => {
      observer.dispose()
      await Promise.all(processes.map((agent) => agent.stop('SIGKILL')))
      await Promise.all([nodes.stop(), webhook.stop()])
      removeDir(inbox)
    })

    async function start(agentId, url, pace = '0') {
      const agent = await launch(agentId, { PAPERCLIP_URL: url, INBOX: inbox, WEBHOOK_URL: webhook.url, PACE_MS: pace })
      processes.push(agent)
      await expect.poll(() => stateOf(agentId)).toMatch(/ready|processing|done/)
      return agent
    }
    const messages = []
    const channel = observer.channel()
    channel.onMessage((message) => messages.push(message))
    const session = observer.session(NEWS_SESSION)
    session.subscribe(() => {})
    const stateOf = (agentId) => channel.getSnapshot().agents[agentId]?.state
    const posted = (event) => [...new Set(posts.filter((post) => post.event === event).map((post) => post.name))].sort()
    const drop = (name, sentences) => writeFileSync(join(inbox, name), 'Otters hunt eels. '.repeat(sentences))

    // So slow that it is sure to die in the middle of its first document.
    const [analyst, , notifier] = await Promise.all([
      start(ANALYST, nodes.second, '5000'),
      start(WATCHER, nodes.first),
      start(NOTIFIER, nodes.first),
    ])
    drop('a.txt', 1)
    await expect.poll(() => stateOf(ANALYST)).toBe('processing')
    await analyst.stop('SIGKILL')
    await expect.poll(() => stateOf(ANALYST)).toBe('failed')
    await expect
      .poll(() => messages.find((message) => message.type === 'circuit_breaker_tripped'))
      .toMatchObject({ from: WATCHER, payload: { target: ANALYST } })

    drop('b.txt', 2)
    drop('c.txt', 3)
    writeFileSync(join(inbox, 'd.bin'), Buffer.from([0, 0xff, 0, 0, 0xfe, 1]))
    const allDropped = Date.now()
    await expect.poll(() => posted('analysis_delayed')).toEqual(['a.txt', 'b.txt', 'c.txt', 'd.bin'])
    expect(posted('analysis_ready')).toEqual([])

    await expect.poll(() => messages.map((message) => message.type)).toContain('webhook_failed')

    // The notifier is away for all of the analyst's news.
    await notifier.stop('SIGKILL')
    const analystReturned = Date.now()
    await start(ANALYST, nodes.second)
    await expect.poll(() => readdirSync(inbox).sort()).toEqual(['.posted', 'analyzed', 'failed'])
    await start(NOTIFIER, nodes.first)
    await expect.poll(() => posted('analysis_ready')).toEqual(['a.txt', 'b.txt', 'c.txt'])
    await expect.poll(() => posted('analysis_failed')).toEqual(['d.bin'])
    expect(messages.some((message) => message.type === 'file_changed' && message.replay_of)).toBe(true)

    // Only the post that was under way at the kill may come twice.
    expect(posts.length - new Set(posts.map((post) => post.id)).size).toBeLessThanOrEqual(1)

    const results = () => session.getSnapshot().envelopes.filter(({ payload }) => payload.type !== 'session_state')
    const outcomes = () => results().map(({ payload }) => payload.data ?? payload)
    await expect
      .poll(() =>
        outcomes()
          .map(({ name, words, type }) => `${name} ${words ?? type}`)
          .sort(),
      )
      .toEqual(['a.txt 3', 'b.txt 6', 'c.txt 9', 'd.bin error_report'])
    for (const { trace } of results()) {
      expect(trace.map((step) => step.service)).toEqual([WAITING_STEP, ANALYST])
      // The wait is counted from the drop, and not from the replay of its message.
      expect(trace[0].duration_ms).toBeGreaterThanOrEqual(analystReturned - allDropped - 1)
    }
  },
)
