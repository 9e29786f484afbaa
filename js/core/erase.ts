/** Erases the cache at a logout. It needs no module, which may take seconds to load, or never. */

import { errorOf, messageOf } from '../error'

const OPEN_TIMEOUT_MS = 5000
/** A frozen tab can hold up the deletion of a database, which is empty by then. */
const DELETE_TIMEOUT_MS = 1000

/** Resolves once the database `name`, or with `isPrefix` every one whose name begins so, holds nothing. */
export async function eraseDatabases(name: string, isPrefix: boolean): Promise<void> {
  try {
    if (typeof indexedDB === 'undefined') return
    const names = isPrefix ? (await indexedDB.databases()).map((database) => database.name!) : [name]
    await Promise.all(names.filter((each) => each.startsWith(name)).map(erase))
  } catch (cause) {
    // A page that may not use storage has stored nothing.
    if ((cause as Error | null)?.name === 'SecurityError') return
    const suggestion = "Try again, or clear this site's data in the browser's settings."
    throw errorOf('CLIP_FAILED', `The stored results could not be erased: ${messageOf(cause)}`, suggestion)
  }
}

/** Erases what `src/browser/cache/database.rs` keeps for this tab alone, and all that is under a `client.storageKey`. */
export function eraseWebStorage(name: string): void {
  try {
    for (const storage of [sessionStorage, localStorage]) {
      for (const key of Object.keys(storage)) if (key.startsWith(name)) storage.removeItem(key)
    }
  } catch {
    // Where there is no such storage, nothing is in it.
  }
}

async function erase(name: string): Promise<void> {
  const database = await openExisting(name)
  if (!database) return
  try {
    await emptyStores(database)
  } finally {
    database.close()
  }
  await new Promise((resolve) => {
    const request = indexedDB.deleteDatabase(name)
    request.onsuccess = request.onerror = resolve
    setTimeout(resolve, DELETE_TIMEOUT_MS)
  })
}

function openExisting(name: string): Promise<IDBDatabase | undefined> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(name)
    request.onupgradeneeded = () => {
      resolve(undefined)
      request.transaction!.abort()
    }
    request.onsuccess = () => {
      // If this comes too late, the connection must not keep another try waiting.
      request.result.onversionchange = () => request.result.close()
      resolve(request.result)
    }
    request.onerror = (event) => {
      event.preventDefault()
      reject(request.error)
    }
    setTimeout(reject, OPEN_TIMEOUT_MS, 'the browser did not answer.')
  })
}

function emptyStores(database: IDBDatabase): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const names = [...database.objectStoreNames]
    const transaction = database.transaction(names, 'readwrite')
    transaction.oncomplete = resolve
    transaction.onabort = () => reject(transaction.error)
    for (const name of names) transaction.objectStore(name).clear()
  })
}
