import type { Runtime } from '../runtime'
import type { ClipListOptions } from '../types'
import { CacheList } from './cache-list'
import { ServerList } from './server-list'

export function createList(runtime: Runtime, options: ClipListOptions): CacheList | ServerList {
  return options.from === 'server' ? new ServerList(runtime, options) : new CacheList(runtime, options)
}
