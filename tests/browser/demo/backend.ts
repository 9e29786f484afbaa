import { request } from 'node:http'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { serve } from '../../support'
import { demo, open, startDemo } from './rig'

/** With `node:http`, since `fetch` does not send a `Host` of the caller's choice. */
function statusOf(path: string, method: string, headers: Record<string, string>): Promise<number> {
  return new Promise((resolve, reject) => {
    const sent = request(new URL(path, demo.demoUrl), { method, headers }, (answer) =>
      resolve(answer.resume().statusCode),
    )
    sent.on('error', reject).end(method === 'POST' ? '{}' : undefined)
  })
}

describe("the demo's backend", () => {
  test.for(['restart', 'token', 'share'])('takes /demo/%s only from its own page', async (name) => {
    const { origin, port } = new URL(demo.demoUrl)
    const path = `/demo/${name}`
    expect(await statusOf(path, 'GET', { origin })).toBe(405)
    for (const headers of [
      {},
      { origin: 'null' },
      { origin: 'https://other.example' },
      { origin: 'http://localhost:1' },
      { origin: `http://other.example:${port}`, host: `other.example:${port}` },
      { origin: `http://192.0.2.1:${port}`, host: `192.0.2.1:${port}` },
    ]) {
      expect(await statusOf(path, 'POST', headers), JSON.stringify(headers)).toBe(403)
    }
  })

  test("does not show its page in another site's frame", async () => {
    const html = `<iframe src="${demo.demoUrl}"></iframe>`
    const site = await serve((_request, response) => response.setHeader('content-type', 'text/html').end(html))
    onTestFinished(site.stop)
    const page = await open('about:blank')
    const refused = page.waitForEvent('requestfailed')
    await page.goto(site.url)
    expect((await refused).failure().errorText).toBe('net::ERR_BLOCKED_BY_RESPONSE')
  })

  test('listens on loopback, whatever address the environment names', async () => {
    vi.stubEnv('PAPERCLIP_HOST', '127.0.0.2')
    onTestFinished(() => void vi.unstubAllEnvs())
    const other = await startDemo('other-host')
    onTestFinished(other.stop)
    expect([other.demoUrl, other.serverUrl].map((url) => new URL(url).hostname)).toEqual(['localhost', '127.0.0.1'])
  })

  test('answers its own page', async () => {
    expect(await statusOf('/demo/token', 'POST', { origin: new URL(demo.demoUrl).origin })).toBe(200)
  })
})
