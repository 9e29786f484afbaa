// The handle's iterator and the observer, each writing to the DOM itself.
import { client, clientSteps, viewOf } from './client'
import { requestOf } from './request'
import { exposeSteps, job } from './steps'

const noteRender = exposeSteps(clientSteps)
const element = document.getElementById('root')!.appendChild(document.createElement('div'))
Object.assign(element, { id: 'text', hidden: true })

async function iterate(): Promise<void> {
  const handle = client.startClip(requestOf(job))
  for await (const { type, data } of handle) if (type === 'text') element.append(data as string)
  noteRender(viewOf(handle.getSnapshot(), iterate))
}

const observer = client.observeClip()
const start = job.client === 'handle' ? iterate : () => observer.startClip(requestOf(job))

function render(): void {
  const state = observer.getSnapshot()
  element.textContent = state.text
  noteRender(viewOf(state, start))
}

observer.subscribe(render)
render()
