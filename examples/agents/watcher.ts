// Hands each document that lands in the inbox to the analyst.
import { watch } from 'chokidar'
import { basename, resolve } from 'node:path'
import { ANALYST, WATCHER, type Dropped } from './contract'
import { join, setting } from './join'
import { announce } from './news'

const inbox = resolve(setting('INBOX'))
const { client, agent } = join(WATCHER)

function offer(path: string): void {
  const document: Dropped = { name: basename(path), file_path: path }
  // If the analyst is away the fallback runs, and the message is replayed when it is back.
  agent
    .send(ANALYST, 'file_changed', document, {
      fallback: () => announce(client, agent, { type: 'session_state', name: document.name, state: 'delayed' }),
    })
    .catch((error: Error) => console.error(`${document.name} stays in the inbox: ${error.message}`))
}

// Files that are there already count too, so a restart of this agent loses nothing.
watch(inbox, {
  depth: 0,
  ignored: (path) => path !== inbox && basename(path).startsWith('.'),
  awaitWriteFinish: { stabilityThreshold: 500 },
})
  .on('add', offer)
  .on('change', offer)
