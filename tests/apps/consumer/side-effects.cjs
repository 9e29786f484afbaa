// Imports the entries in both builds, makes a client, renders a hook on the server, and prints what that touched.
const { createElement } = require('react')
const { renderToString } = require('react-dom/server')
const { exports: entries } = require('paperclip-client/package.json')

// These need optional peers. The app has none of them, which shows that the other entries work without.
const withOptionalPeers = ['./vue', './svelte', './ai-sdk', './ai-sdk/core']
const names = Object.keys(entries).filter((entry) => entries[entry].import && !withOptionalPeers.includes(entry))
const touched = []
for (const name of ['fetch', 'setTimeout', 'setInterval', 'addEventListener', 'BroadcastChannel']) {
  globalThis[name] = () => touched.push(name)
}
const globals = new Set(Reflect.ownKeys(globalThis))

async function main() {
  for (const load of [(name) => import(name), require]) {
    for (const name of names) await load(name.replace('.', 'paperclip-client'))
    const { createClient } = await load('paperclip-client')
    const { PaperclipProvider, useClipState } = await load('paperclip-client/react')
    const Report = () => useClipState({ key: 'report' }).state.status
    const client = createClient({ scope: 'user-1' })
    console.log(renderToString(createElement(PaperclipProvider, { client }, createElement(Report))))
  }
}
process.once('beforeExit', () => {
  console.log(JSON.stringify([...touched, ...Reflect.ownKeys(globalThis).filter((key) => !globals.has(key))]))
})
main()
