import { createClient, newPaperclipId } from 'paperclip-client'
import * as svelteBinding from 'paperclip-client/svelte'
import * as vueBinding from 'paperclip-client/vue'
import { render } from 'svelte/server'
import { get } from 'svelte/store'
import { describe, expect, test, vi } from 'vitest'
import { createSSRApp } from 'vue'
import { renderToString } from 'vue/server-renderer'

/** Calls every hook of a binding, and returns their first values. */
function useAll(binding, read) {
  binding.usePaperclipEffect('ocr', 'page_read', () => {})
  return {
    clip: read(binding.useClipState({ key: 'report' }).state),
    clips: read(binding.useClips({ from: 'server' })),
    agent: read(binding.usePaperclipState('ocr')),
    session: read(binding.usePaperclipStream(newPaperclipId())),
  }
}

async function renderWithVue(client) {
  let values
  const app = createSSRApp({
    setup() {
      values = useAll(vueBinding, (ref) => ref.value)
      return () => null
    },
  })
  if (client) app.use(vueBinding.paperclipPlugin, { client })
  app.config.warnHandler = () => {}
  await renderToString(app)
  return values
}

async function renderWithSvelte(client) {
  let values
  // On a server, a compiled component is a function that runs its script.
  const Page = (renderer) =>
    renderer.component(() => {
      if (client) svelteBinding.setPaperclip({ client })
      values = useAll(svelteBinding, get)
    })
  await render(Page)
  return values
}

describe.for([
  ['Vue', renderWithVue],
  ['Svelte', renderWithSvelte],
])('%s on a server', ([_, renderPage]) => {
  test('renders the first states and subscribes to nothing', async () => {
    const client = createClient({ scope: 'ann' })
    const subscribe = vi.spyOn(client.channel(), 'subscribe')
    expect(await renderPage(client)).toMatchObject({
      clip: { status: 'idle', restoring: true },
      clips: [],
      agent: { state: 'idle', connection: 'idle' },
      session: { data: null, connection: 'idle' },
    })
    expect(subscribe).not.toHaveBeenCalled()
  })

  test('says how to provide a missing client', async () => {
    await expect(renderPage()).rejects.toThrow(/There is no client\. Call .*\{ client \}/)
  })
})
