/** What the module needs of TypeScript. */

import { Core } from '../../pkg/paperclip.js'
import { baseUrlOf, hasScope, storageName, type ClientOptions } from '../options'
import { downloadAttachment } from './attachment'
import type { AgentAddress, Event, PreparedStart } from './boundary'
import { withEarlyHello, type EarlyHello } from './early-hello'
import { batchEvents } from './event-batches'
import { readRecords, type RecordSink } from './records'
import { createSender } from './send'
import type { SigningKey } from './signing'
import { prepareStart, type Draft } from './start-request'

/** The first two are called by the module, so they must not call it, or the user's code. */
export interface EngineListener {
  handleEvent(event: Event): void
  /** `readInto` is valid only during the call. */
  handleContent(id: string, readInto: (sink: RecordSink) => void, isRestored: boolean): void
  signingKeyOf(agent: AgentAddress): SigningKey | undefined
}

export interface Engine {
  core: Core
  start(draft: Draft, options: Pick<PreparedStart, 'isCached' | 'autoRetry'>): void
  attachment(clipId: string, index: number): Promise<Blob>
}

const DEFAULT_MAX_CACHE_BYTES = 500_000_000
const DEFAULT_MAX_EVENT_BYTES = 16 << 20

/** The engine's limits are whole numbers, and `Infinity` is not one. */
const toCount = (limit: number): number => Math.max(0, Math.min(Math.floor(limit), Number.MAX_SAFE_INTEGER)) || 0

export function createEngine(options: ClientOptions, listener: EngineListener, earlyHello?: EarlyHello): Engine {
  const baseUrl = baseUrlOf(options)
  const config = {
    hasScope: hasScope(options),
    hasCache: hasScope(options) || options.cacheStrategy === 'indexeddb',
    isPage: typeof document !== 'undefined',
    usesEventSource: options.transport === 'eventsource',
    maxEventBytes: toCount(options.maxEventBytes ?? DEFAULT_MAX_EVENT_BYTES),
    maxCacheBytes: toCount(options.cache?.maxBytes ?? DEFAULT_MAX_CACHE_BYTES),
    maxCacheAgeMs: toCount(options.cache?.maxAgeMs ?? Infinity),
    seed: toCount(Math.random() * Number.MAX_SAFE_INTEGER),
  }
  const send = createSender(options, listener.signingKeyOf)
  const core = new Core(config, {
    baseUrl,
    withCredentials: options.credentials === 'include',
    storageName: options.isSample ? undefined : storageName(options, String(options.scope ?? '')),
    serverHost: globalThis.location && (/^http/i.test(baseUrl) ? baseUrl.split('/')[2] : location.host),
    send: withEarlyHello(send, earlyHello),
    batchEvents,
    makeBlob: (bytes) => new Blob([bytes]),
    handleEvent: listener.handleEvent,
    handleContent(id, records, isRestored, blob) {
      listener.handleContent(id, (sink) => readRecords(records, sink, blob), isRestored)
    },
  })
  return {
    core,
    attachment: (clipId, index) => downloadAttachment(send, clipId, index),
    start(draft, options) {
      const { stored, ...start } = prepareStart(draft)
      core.start({ ...start, ...options }, stored)
    },
  }
}
