import type { StreamDiagnostics } from '../bridge/boundary'
import type { Engine } from '../bridge/host'

/** The clients whose module is running. Empty in production. */
export const liveClients = new Map<object, Engine>()

/** Shows a running client in the console, as `__PAPERCLIP_DEVTOOLS__`. */
export function expose(client: object, engine: Engine | undefined): void {
  if (engine) liveClients.set(client, engine)
  else liveClients.delete(client)
  Object.assign(globalThis, { __PAPERCLIP_DEVTOOLS__: devtools })
}

const devtools = {
  clients: liveClients,
  /** Every stream of every client. */
  get streams(): StreamDiagnostics[] {
    return [...liveClients.values()].flatMap(({ core }) => core.inspect().streams)
  },
  /** The clip that had a frame last. */
  get clip(): StreamDiagnostics | undefined {
    return this.streams.filter(({ kind }) => kind === 'clip').sort((a, b) => b.lastFrameAt - a.lastFrameAt)[0]
  },
  get clipId(): string | undefined {
    return this.clip?.id
  },
  get seq(): number | undefined {
    return this.clip?.seq
  },
  get lastFrameAt(): number | undefined {
    return this.clip?.lastFrameAt
  },
}
