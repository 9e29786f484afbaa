import { createElement, useInsertionEffect, useMemo, type ReactElement, type ReactNode } from 'react'
import { createClient, PaperclipError, type ClientOptions, type PaperclipClient } from '../js'
import { ChannelContext, ClientContext } from './context'
import { lastSuspended } from './suspense'
import { useBeforePaint } from './use-source'

export interface PaperclipProviderProps extends ClientOptions {
  /** A client of your own. Without it, the provider makes one from the other props and owns it. */
  client?: PaperclipClient
  /** The default channel of the agent hooks. */
  channel?: string
  children?: ReactNode
}

interface Owned {
  identity: string
  client: PaperclipClient
  /** The client reads its functions from this object whenever it needs them. */
  options: ClientOptions
  isMounted: boolean
}

const uncommitted = new WeakMap<PaperclipClient, Owned>()

export function PaperclipProvider({ client, channel, children, ...options }: PaperclipProviderProps): ReactElement {
  if (client && Object.values(options).some((value) => value !== undefined)) {
    const suggestion = 'Give the options to createClient, or leave `client` out.'
    const message = `PaperclipProvider has both a client and options. ${suggestion}`
    throw new PaperclipError({ code: 'VALIDATION_FAILED', message, suggestion })
  }
  const { baseUrl, scope, cacheStrategy, cache, transport, credentials, headers, fetch, onUserChange } = options
  const identity = JSON.stringify([baseUrl, { scope }, cacheStrategy, cache, transport, credentials])
  // eslint-disable-next-line react-hooks/exhaustive-deps -- `identity` stands for the options that make another client
  const owned = useMemo(() => (client ? undefined : own(options, identity)), [client, identity])

  // Only the client of this render gets these, so an old scope's requests never carry a new user's token.
  useInsertionEffect(() => void (owned && Object.assign(owned.options, { headers, fetch, onUserChange })))
  // Unlike other effects, this one lasts while an <Activity> hides the provider, so the client keeps what it shows.
  useInsertionEffect(() => owned && mount(owned), [owned])
  const current = client ?? owned!.client
  // The download then runs while the browser lays out and paints the page.
  useBeforePaint(() => void (current.cacheStrategy === 'indexeddb' && current.preload()), [current])

  const inner = createElement(ChannelContext.Provider, { value: channel }, children)
  return createElement(ClientContext.Provider, { value: current }, inner)
}

function own(initial: ClientOptions, identity: string): Owned {
  // React drops a render that suspends, and with a new client the next one would suspend again, for ever.
  const earlier = uncommitted.get(lastSuspended!)
  if (earlier?.identity === identity) return earlier
  const options = { ...initial }
  const owned = { identity, client: createClient(options), options, isMounted: false }
  uncommitted.set(owned.client, owned)
  return owned
}

function mount(owned: Owned): () => void {
  uncommitted.delete(owned.client)
  owned.isMounted = true
  return () => {
    owned.isMounted = false
    // An insertion effect must not cause updates, and Fast Refresh runs it again within the tick.
    queueMicrotask(() => owned.isMounted || owned.client.dispose())
  }
}
