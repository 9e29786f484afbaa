import { createClient } from 'paperclip-client'
import {
  paperclipPlugin,
  useClips,
  useClipState,
  usePaperclipEffect,
  usePaperclipState,
  usePaperclipStream,
} from 'paperclip-client/vue'
import { createApp, effectScope, h, onUpdated, reactive, ref } from 'vue'

// A bundler's Vue plugin would define these.
Object.assign(window, {
  __VUE_OPTIONS_API__: false,
  __VUE_PROD_DEVTOOLS__: false,
  __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: false,
})

const config = reactive(JSON.parse(new URLSearchParams(location.search).get('config')))
const client = createClient({ scope: 'ann' })
const app = (window.app = {
  client,
  calls: [],
  agentUpdates: 0,
  configure: (changes) => Object.assign(config, changes),
})

const Agent = {
  setup() {
    const agent = usePaperclipState(() => config.agent ?? 'ocr')
    usePaperclipEffect('ocr', 'page_read', (payload) => app.calls.push(payload))
    onUpdated(() => app.agentUpdates++)
    return () => h('p', { id: 'agent' }, `${agent.value.state} ${agent.value.connection}`)
  },
}

const Page = {
  setup() {
    const { state, startClip, ...actions } = useClipState(() => {
      const { key, clipId, label = 'first' } = config
      return { key, clipId, onComplete: ({ text }) => app.calls.push(`${label}: ${text}`) }
    })
    const session = usePaperclipStream(() => config.session)
    const clips = useClips(() => ({ from: config.from, tag: config.tag }))
    // Pinia makes a store in this way: in a scope of its own, while the first component that uses it is set up.
    if (config.storeSession) app.stored = effectScope(true).run(() => usePaperclipStream(config.storeSession))
    Object.assign(app, actions, { startClip: (request) => startClip(reactive(request)) })
    return () => {
      app.state = state.value
      return [
        h('p', { id: 'clip' }, `${state.value.status} ${state.value.text}`),
        h('p', { id: 'session' }, `${session.value.data} ${session.value.connection}`),
        h('p', { id: 'list' }, `${clips.value.map(({ status }) => status)} ${clips.value.connection}`),
        h(Agent),
      ]
    }
  },
}

const currentClient = ref(client)
const root = createApp(Page).use(paperclipPlugin, { client: currentClient, channel: () => config.channel })
root.mount('#root')
app.unmount = () => root.unmount()
app.signIn = (scope) => void (currentClient.value = createClient({ scope }))
