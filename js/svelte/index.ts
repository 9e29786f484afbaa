import { getContext, onMount, setContext, tick } from 'svelte'
import { derived, get, readable, readonly, writable, type Readable } from 'svelte/store'
import * as core from '../index'

export type MaybeStore<T> = T | Readable<T>
export type ChannelOption = { channel?: MaybeStore<string | undefined> }
export type ContextOptions = ChannelOption & { client: core.PaperclipClient }

const CONTEXT = Symbol('paperclip')

export const setPaperclip = (options: ContextOptions): void => void setContext(CONTEXT, options)

export function usePaperclip(): core.PaperclipClient {
  const client = getContext<ContextOptions | undefined>(CONTEXT)?.client
  if (client) return client
  const suggestion = 'Call setPaperclip({ client }) in this component or in one above it.'
  throw new core.PaperclipError({ code: 'VALIDATION_FAILED', message: `There is no client. ${suggestion}`, suggestion })
}

export function useClipState<Schemas extends core.ChunkSchemas | undefined = undefined>(
  options: MaybeStore<core.ClipObserverOptions<Schemas>> = {},
) {
  const client = usePaperclip()
  let previous: core.ClipObserver<core.ChunkOf<Schemas>> | undefined
  const observer: Readable<core.ClipObserver<core.ChunkOf<Schemas>>> = derived(asStore(options), (current, set) => {
    const next = client.observeClip(current, previous)
    next.setOptions(current)
    if (next !== previous) set(next)
    previous = next
  })
  whileMounted(observer, (current) => () => current.detach())
  return {
    state: useSource(observer),
    startClip: (request: core.ClipRequest): core.ClipHandle => get(observer).startClip(request),
    answer: (value: unknown): void => get(observer).answer(value),
    cancel: (): void => get(observer).cancel(),
    retry: (): void => get(observer).retry(),
    reset: (): void => get(observer).reset(),
  }
}

/** The user's clips from any device, newest first. It is live, and offline it shows its last copy. */
export function useClips(options: MaybeStore<core.ClipListOptions & { from: 'server' }>): Readable<core.ServerClips>
/** The cached clips, newest first. It works offline, and follows other tabs. */
export function useClips(options?: MaybeStore<core.ClipListOptions>): Readable<readonly core.ClipSummary[]>
export function useClips(options: MaybeStore<core.ClipListOptions> = {}) {
  const client = usePaperclip()
  return useSource(derived(asStore(options), (current) => client.observeClips(current)))
}

export function usePaperclipState(agentId: MaybeStore<string>, options: ChannelOption = {}) {
  const channel = useSource(useChannel(options))
  // A store passes on every object, but only a changed string. So other agents' changes stop here.
  const json = derived([channel, asStore(agentId)], ([state, id]) => JSON.stringify(core.agentStatus(state, id)))
  return derived(json, (status) => JSON.parse(status) as core.AgentStatus)
}

export function usePaperclipEffect<Payload = unknown>(
  agentId: MaybeStore<string>,
  type: MaybeStore<string>,
  callback: (payload: Payload, message: core.ChannelMessage) => unknown,
  options: ChannelOption = {},
): void {
  const take = (message: core.ChannelMessage): void => {
    if (message.from !== get(asStore(agentId)) || message.type !== get(asStore(type))) return
    callback(message.payload as Payload, message)
  }
  whileMounted(useChannel(options), (channel) => channel.onMessage(take))
}

export function usePaperclipStream<Data = unknown>(id: MaybeStore<string | null | undefined>) {
  const client = usePaperclip()
  return useSource(derived(asStore(id), (current) => (current ? client.session<Data>(current) : core.NO_SESSION)))
}

function useChannel({ channel }: ChannelOption): Readable<core.Channel> {
  const client = usePaperclip()
  const names = [asStore(channel), asStore(getContext<ContextOptions>(CONTEXT).channel)]
  return derived(names, ([own, fallback]) => client.channel(own ?? fallback))
}

function useSource<T>(source: Readable<core.Source<T>>): Readable<T> {
  const snapshot = writable(get(source).getServerSnapshot())
  whileMounted(source, (current) => {
    const unsubscribe = current.subscribe(() => {
      snapshot.set(current.getSnapshot())
      void tick().then(core.noteRender)
    })
    snapshot.set(current.getSnapshot())
    return unsubscribe
  })
  return readonly(snapshot)
}

/** Runs `start` for each value until the component is destroyed. A server never runs it. */
function whileMounted<T>(value: Readable<T>, start: (value: T) => () => void): void {
  // With a second parameter, `derived` calls what was returned before each new value, and at the end.
  onMount(() => derived(value, (current, _set) => start(current)).subscribe(() => {}))
}

function asStore<T>(value: MaybeStore<T>): Readable<T> {
  return 'subscribe' in Object(value) ? (value as Readable<T>) : readable(value as T)
}
