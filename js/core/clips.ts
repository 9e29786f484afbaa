/** Finding and starting clips. Whatever goes wrong shows in the state of the store that is returned. */

import { misuse, type PaperclipError } from '../error'
import type { CacheStrategy } from '../options'
import { ClipStore } from './clip-store'
import { checkId } from './ids'
import { asksTheSame, draftOf } from './request'
import type { Runtime } from './runtime'
import type { ClipOptions, ClipRequest } from './types'

/** A clip that exists only to show `error`. */
function failed(runtime: Runtime, id: string, error: PaperclipError): ClipStore {
  const store = new ClipStore(runtime, id, 'memory')
  store.fail(error)
  return store
}

/** The store of the clip `id`. Getting it does no I/O. */
export function clipStore(runtime: Runtime, id: string, strategy: CacheStrategy = runtime.strategy): ClipStore {
  const known = runtime.stores.get(id)
  if (known instanceof ClipStore) return known
  const isOtherKind = known || /^(chn_|pc-)/.test(id)
  const error = checkId(id) ?? (isOtherKind ? misuse(`${id} is not a clip.`, 'Give the id of a clip.') : undefined)
  if (error) return failed(runtime, id, error)
  const store = new ClipStore(runtime, id, strategy)
  runtime.stores.add(id, store)
  return store
}

/** Starts a clip, unless `current` runs an equal request. */
export function startClip(
  runtime: Runtime,
  request: ClipRequest,
  options: ClipOptions,
  current?: ClipStore,
): ClipStore {
  try {
    if (runtime.options.scope === null) {
      throw misuse('No clip can start while `scope` is null.', 'Wait until `state.restoring` is false.')
    }
    const draft = draftOf(request)
    const isSame = (store: ClipStore): boolean => asksTheSame(draft, store.draft, store.getSnapshot().request)
    if (current?.link === 'open' && !current.isOver && isSame(current)) return current
    const store = clipStore(runtime, draft.json.clip_id, options.cacheStrategy)
    if (store.link === 'dead' || (store.link === 'open' && isSame(store))) return store
    if (store.link === 'open' && store.getSnapshot().request) {
      return failed(runtime, store.id, misuse(`${store.id} is the id of another request.`, 'Leave `clip_id` out.'))
    }
    store.start(draft, options.autoRetry ?? true)
    return store
  } catch (error) {
    return failed(runtime, '', error as PaperclipError)
  }
}
