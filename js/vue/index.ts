import { computed, inject, nextTick, onMounted, shallowRef, toRaw, toValue, watch } from 'vue'
import { getCurrentInstance, getCurrentScope } from 'vue'
import type { App, ComputedRef, InjectionKey, MaybeRefOrGetter } from 'vue'
import * as core from '../index'

export type ChannelOption = { channel?: MaybeRefOrGetter<string | undefined> }
export type PluginOptions = ChannelOption & { client: MaybeRefOrGetter<core.PaperclipClient> }

const PLUGIN: InjectionKey<PluginOptions> = Symbol('paperclip')

export const paperclipPlugin = (app: App, options: PluginOptions): void => void app.provide(PLUGIN, options)

export function usePaperclip(): ComputedRef<core.PaperclipClient> {
  const client = inject(PLUGIN, undefined)?.client
  // A `ref` wraps the client in a proxy, through which its private fields cannot be read.
  if (client) return computed(() => toRaw(toValue(client)))
  const suggestion = 'Call app.use(paperclipPlugin, { client }), and use composables in setup().'
  throw new core.PaperclipError({ code: 'VALIDATION_FAILED', message: `There is no client. ${suggestion}`, suggestion })
}

export function useClipState<Schemas extends core.ChunkSchemas | undefined = undefined>(
  options: MaybeRefOrGetter<core.ClipObserverOptions<Schemas>> = {},
) {
  const client = usePaperclip()
  const observer = computed<core.ClipObserver<core.ChunkOf<Schemas>>>((previous) => {
    const next = client.value.observeClip(toValue(options), previous)
    next.setOptions(toValue(options))
    return next
  })
  whileMounted(observer, (current) => () => current.detach())
  return {
    state: useSource(observer),
    startClip: (request: core.ClipRequest): core.ClipHandle => observer.value.startClip(request),
    answer: (value: unknown): void => observer.value.answer(value),
    cancel: (): void => observer.value.cancel(),
    retry: (): void => observer.value.retry(),
    reset: (): void => observer.value.reset(),
  }
}

/** The user's clips from any device, newest first. It is live, and offline it shows its last copy. */
export function useClips(
  options: MaybeRefOrGetter<core.ClipListOptions & { from: 'server' }>,
): ComputedRef<core.ServerClips>
/** The cached clips, newest first. It works offline, and follows other tabs. */
export function useClips(options?: MaybeRefOrGetter<core.ClipListOptions>): ComputedRef<readonly core.ClipSummary[]>
export function useClips(options: MaybeRefOrGetter<core.ClipListOptions> = {}) {
  const client = usePaperclip()
  return useSource(computed(() => client.value.observeClips(toValue(options))))
}

export function usePaperclipState(agentId: MaybeRefOrGetter<string>, options: ChannelOption = {}) {
  const channel = useSource(useChannel(options))
  return computed<core.AgentStatus>((previous) => {
    const status = core.agentStatus(channel.value, toValue(agentId))
    // Other agents' changes must not render the component.
    return previous && JSON.stringify(previous) === JSON.stringify(status) ? previous : status
  })
}

export function usePaperclipEffect<Payload = unknown>(
  agentId: MaybeRefOrGetter<string>,
  type: MaybeRefOrGetter<string>,
  callback: (payload: Payload, message: core.ChannelMessage) => unknown,
  options: ChannelOption = {},
): void {
  const take = (message: core.ChannelMessage): void => {
    if (message.from !== toValue(agentId) || message.type !== toValue(type)) return
    callback(message.payload as Payload, message)
  }
  whileMounted(useChannel(options), (channel) => channel.onMessage(take))
}

export function usePaperclipStream<Data = unknown>(id: MaybeRefOrGetter<string | null | undefined>) {
  const client = usePaperclip()
  return useSource(computed(() => (toValue(id) ? client.value.session<Data>(toValue(id)!) : core.NO_SESSION)))
}

function useChannel({ channel }: ChannelOption): ComputedRef<core.Channel> {
  const client = usePaperclip()
  const fallback = inject(PLUGIN)?.channel
  return computed(() => client.value.channel(toValue(channel) ?? toValue(fallback)))
}

function useSource<T>(source: ComputedRef<core.Source<T>>): ComputedRef<T> {
  const snapshot = shallowRef(source.value.getServerSnapshot())
  whileMounted(source, (current) => {
    const unsubscribe = current.subscribe(() => {
      snapshot.value = current.getSnapshot()
      void nextTick(core.noteRender)
    })
    snapshot.value = current.getSnapshot()
    return unsubscribe
  })
  return computed(() => snapshot.value)
}

/** Runs `start` for each value until the scope ends. A server never runs it, and a page waits until it has hydrated. */
function whileMounted<T>(value: ComputedRef<T>, start: (value: T) => () => void): void {
  if (typeof window === 'undefined') return
  const follow = () => watch(value, (current, _, onCleanup) => onCleanup(start(current)), { immediate: true })
  // The scope may be that of a store, which outlives the component that first uses it.
  const scope = getCurrentScope()
  if (getCurrentInstance()?.isMounted === false) onMounted(() => scope?.run(follow))
  else follow()
}
