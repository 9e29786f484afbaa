import { createClient } from 'paperclip-client'
import { mount, unmount } from 'svelte'
import Page from './svelte/page.svelte'

window.app = { client: createClient({ scope: 'ann' }), calls: [], agentUpdates: 0 }
const page = mount(Page, { target: document.getElementById('root') })
app.unmount = () => unmount(page)
