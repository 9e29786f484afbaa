import { createElement } from 'react'
import { renderToStaticMarkup } from 'react-dom/server'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { JobHeader } from '../../../www/src/report/job-header'
import { collectProblems, forward, serve } from '../../support'
import { serveCutting } from './cutting-proxy'
import { generateDocument, seeded } from './document'
import { analyzeAtOnce, button, demo, expectFitsPhone, expectTrueOf, focusedText, historyRow, open } from './rig'
import { PHONE, pick, readReport, restartServer, shows, start, toggle } from './rig'

describe('a report', () => {
  test('of 6 MB is correct, and the same through a connection that keeps breaking', async () => {
    const document = generateDocument(1, 5_500_000)
    const page = await open()
    const problems = collectProblems(page)
    const report = await analyzeAtOnce(page, 'large.txt', document.buffer)
    expectTrueOf(document, report)
    expect(report.totals[3]).toBe(`${(document.buffer.length / 1e6).toFixed(1)} MB`)
    expect(problems).toEqual([])

    const proxy = await serveCutting(demo.demoUrl, seeded(2))
    onTestFinished(proxy.stop)
    const troubled = await open(proxy.url)
    expect(await analyzeAtOnce(troubled, 'large.txt', document.buffer)).toEqual(report)
    expect(proxy.cuts.streams).toBeGreaterThan(0)
    expect(proxy.cuts.uploads).toBeGreaterThan(0)

    const drawing = (of) => of.locator('.chart canvas').evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL())
    await expect.poll(async () => (await drawing(troubled)) === (await drawing(page))).toBe(true)
  })

  test('shows how much of its upload has been sent', async () => {
    // Only the first part gets through.
    const site = await serve((request, response) => {
      if (request.method !== 'PUT' || request.url.endsWith('/0')) forward(request, response, demo.demoUrl)
    })
    onTestFinished(site.stop)
    const page = await open(site.url)
    await pick(page, 'large.txt', Buffer.alloc(6e6, 'word '))
    await page.getByText('Uploading 4.2 MB of 6.0 MB').waitFor()
    expect(await page.getByRole('progressbar', { name: 'Upload' }).getAttribute('value')).toBe(String(4 << 20))
  })

  test('waits for a cut connection and then for an answer, by keyboard on a phone', async () => {
    const page = await open(demo.demoUrl, PHONE)
    await toggle(page, 'Cut the connection').press('Space')
    await toggle(page, 'Slow enough to watch').press('Space')
    await button(page, 'Use the sample').press('Enter')
    await shows(page, 'Connection', 'offline')
    await historyRow(page, 'A river').filter({ hasText: 'starting' }).waitFor()
    await toggle(page, 'Cut the connection').press('Space')
    await shows(page, 'Job', 'waiting')
    await expectFitsPhone(page)
    for (const control of [page.locator('.job'), button(page, 'ice'), toggle(page, 'Restart the server')]) {
      const { y, height } = await control.boundingBox()
      expect([y > 0, y + height < PHONE.viewport.height]).toEqual([true, true])
    }

    await button(page, 'ice').press('Enter')
    expect(await focusedText(page)).toBe('A river from source to sea.txt')
    expect((await readReport(page)).terms[0]).toBe('river')
    expect(await page.locator('blockquote').first().textContent()).toBe('A river begins as ice.')
  })

  test('goes on when the server is killed, and a second browser follows it and answers its question', async () => {
    const document = generateDocument(7, 400)
    const [page, other] = await Promise.all([open(), open()])
    // It cannot end before its question is answered, so the restart is sure to come in mid-job.
    await start(page, 'restarted.txt', document.buffer, { slow: true, asks: true })
    await page.locator('.report .prose').waitFor()
    const headers = { authorization: `Bearer ${await demo.logins.pageToken()}` }
    const stream = await fetch(`${demo.demoUrl}api/v1/clip/stream?cursor=chn_default:0`, { headers })
    let hasEnded = false
    void Promise.allSettled([stream.text()]).then(() => (hasEnded = true))
    await restartServer(page)
    // A reader hears of the kill through the proxy, and does not have to wait for a missed heartbeat.
    await expect.poll(() => hasEnded).toBe(true)

    await historyRow(other, 'restarted.txt').filter({ hasText: 'waiting for you' }).getByRole('link').click()
    await button(other, 'None, just finish').click()
    expectTrueOf(document, await readReport(page))
    await historyRow(other, 'restarted.txt').filter({ hasText: 'completed' }).waitFor()
  })

  test('stays cancelled after a double click on Cancel, and Retry goes on from there after a reload', async () => {
    const document = generateDocument(3, 2000)
    const page = await open()
    await start(page, 'second thoughts.txt', document.buffer, { asks: true })
    await shows(page, 'Job', 'waiting')
    const retries = []
    page.on('request', (request) => /\/(retry|start)\b/.test(request.url()) && retries.push(request))

    const { x, y } = await button(page, 'Cancel').boundingBox()
    await page.mouse.click(x + 20, y + 20)
    await button(page, 'Retry').waitFor()
    await page.mouse.down({ clickCount: 2 })
    await page.mouse.up({ clickCount: 2 })
    await page.keyboard.press('Enter')
    await historyRow(page, 'second thoughts.txt').filter({ hasText: 'cancelled' }).waitFor()
    await page.reload()
    await shows(page, 'Job', 'cancelled')
    await page.locator('.chart').waitFor()
    expect(retries).toEqual([])

    await button(page, 'Retry').click()
    await button(page, 'None, just finish').click()
    expectTrueOf(document, await readReport(page))
  })

  test("keeps an error's sentences apart, and gives the date of a retry that is not due today", () => {
    vi.setSystemTime(new Date(2030, 4, 17, 23, 0))
    onTestFinished(() => void vi.useRealTimers())
    const render = (retryAt) => {
      const error = { code: 'OPENCLAW_UNAVAILABLE', message: 'No full stop', suggestion: 'Try again.' }
      const state = { status: 'error', connection: 'idle', progress: 0, error, retryAt }
      return renderToStaticMarkup(createElement(JobHeader, { state }))
    }
    expect(render(null)).toContain('<p>No full stop</p><p>Try again.</p>')
    expect(render(null)).not.toContain('OPENCLAW')
    expect(render(new Date(2030, 4, 18, 9, 30).getTime())).toMatch(/due: [^<]*18/)
    expect(render(new Date(2030, 4, 17, 23, 30).getTime())).not.toMatch(/due: [^<]*17/)
  })
})
