import { expect, vi } from 'vitest'

/** PAPERCLIP_WAIT_MS shortens this, to see a failure sooner. */
const WAIT_MS = Number(process.env.PAPERCLIP_WAIT_MS ?? 60_000)

/** Waits until `check` stops throwing. */
export const eventually = (check) => vi.waitFor(check, { timeout: WAIT_MS, interval: 25 })

/** Drives `pages/app.tsx` in a page of Playwright's or of Puppeteer's. */
export class Tab {
  constructor(public page) {}

  static url(origin, config) {
    return `${origin}/?config=${encodeURIComponent(JSON.stringify(config))}`
  }

  static async open(page, origin, config = {}) {
    await page.goto(Tab.url(origin, config))
    const tab = new Tab(page)
    await tab.shows({})
    return tab
  }

  run(script, argument?) {
    return this.page.evaluate(script, argument)
  }

  /** The hook's state as last committed, the cache's status, and the lists. */
  state() {
    return this.run(() => {
      const plain = (error) => error && { ...error, message: error.message }
      const { retry: _, error, connectionError, answerError, text, reasoning: _reasoning, chunks, ...state } = app.state
      return {
        ...state,
        text: text.slice(0, 10_000),
        items: chunks.map(({ type }) => type),
        error: plain(error),
        connectionError: plain(connectionError),
        answerError: plain(answerError),
        cacheStatus: app.cacheStatus,
        clips: app.clips,
        list: app.list,
      }
    })
  }

  shows(expected) {
    return eventually(async () => {
      const state = await this.state()
      expect(state).toMatchObject(expected)
      return state
    })
  }

  /** Resolves with the clip's id. */
  async start(request) {
    await this.shows({ restoring: false })
    return this.run((request) => app.startClip(request).id, request)
  }

  /** Starts `job`, has it say `text`, and waits until that shows. */
  async begin(job, text) {
    const clipId = await this.start(job.send(text).request)
    await this.shows({ clipId, status: 'streaming', text })
    return clipId
  }

  /** Runs `job` to its end, and waits until the cache has all of it. */
  async complete(job, text, more = {}) {
    const clipId = await this.start({ ...job.finish(text).request, ...more })
    await this.hasCached({ clipId, status: 'completed' })
    return clipId
  }

  hasCached(summary) {
    return eventually(async () => expect(await this.cachedClips()).toContainEqual(expect.objectContaining(summary)))
  }

  cachedClips() {
    return this.run(() => app.client.clips())
  }

  async reload() {
    await this.page.reload()
    await this.shows({})
  }

  configure(changes) {
    return this.run((changes) => app.configure(changes), changes)
  }

  /** Ends the client's backoff, as the browser does when the network is back. */
  goOnline() {
    return this.run(() => void dispatchEvent(new Event('online')))
  }

  /** Calls a method of the client, and resolves with `{value}` or with `{error}`. */
  call(method, ...values) {
    return this.run(
      ([method, values]) =>
        app.client[method](...values).then(
          (value) => ({ value }),
          (error) => ({ error: { ...error, name: error.name, message: error.message } }),
        ),
      [method, values],
    )
  }

  /** A headless tab is always in sight, so this says otherwise as the browser would. */
  setVisibility(value) {
    return this.run((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true })
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))
    }, value)
  }

  /** The SHA-256 of each item: of its text, its file or its JSON. */
  digests() {
    return this.run(() =>
      Promise.all(
        app.state.chunks.map(async ({ type, data }) => {
          const blob = data.blob ?? new Blob([typeof data === 'string' ? data : JSON.stringify(data)])
          const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', await blob.arrayBuffer()))
          return `${type} ${btoa(String.fromCharCode(...digest))}`
        }),
      ),
    )
  }
}
