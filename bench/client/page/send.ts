// One agent sends to another through the real server, and waits for `done` each time. Each has a client of its own.
import { createClient, type Agent, type PaperclipClient } from 'paperclip-client'
import type { Item } from '../work'
import { enter } from './harness'
import { channelOf } from './job'
import { fetchWork } from './request'
import { job } from './steps'
import { useFrames, type Reader } from './use-frames'

let clients: PaperclipClient[]
let agents: Agent[]
let toSend: Item[]

const read: Reader = async (changed) => {
  const items: Item[] = []
  agents[1]!.on('finding', (data) => items.push({ type: 'finding', data }))
  for (const { data } of toSend) await agents[0]!.send('receiver', 'finding', data)
  changed(() => ({ items }))
}

enter({
  async prepare() {
    toSend = (await (await fetchWork()).json()) as Item[]
    clients = [0, 1].map(() => createClient({ baseUrl: job.server }))
    agents = ['sender', 'receiver'].map((name, index) => clients[index]!.channel(channelOf(job)).bind(name))
    await Promise.all(agents.map(({ ready }) => ready))
  },
  useView: () => useFrames(read),
  async cleanUp() {
    await Promise.all(agents.map((agent) => agent.unbind()))
    clients.forEach((client) => client.dispose())
  },
})
