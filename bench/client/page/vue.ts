import { paperclipPlugin, useClipState } from 'paperclip-client/vue'
import { createApp, h, onMounted, onUpdated } from 'vue'
import { client, clientSteps, viewOf } from './client'
import { requestOf } from './request'
import { exposeSteps, job } from './steps'

const noteRender = exposeSteps(clientSteps)

createApp({
  setup() {
    const { state, startClip } = useClipState()
    const note = (): void => noteRender(viewOf(state.value, () => startClip(requestOf(job))))
    onMounted(note)
    onUpdated(note)
    return () => h('div', { id: 'text', hidden: true }, state.value.text)
  },
})
  .use(paperclipPlugin, { client })
  .mount('#root')
