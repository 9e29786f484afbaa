// Keys are as in `src/engine/cache/keys.rs`.
import { expect } from 'vitest'
import { eventually } from './tab'

/** Everything in this origin's IndexedDB as `{key: text}`, after erasing or overwriting the keys in `changes`. */
export function stored(tab, changes = {}) {
  return tab.run(async (changes) => {
    const result = (request) =>
      new Promise((resolve, reject) => {
        request.onsuccess = () => resolve(request.result)
        request.onerror = () => reject(request.error)
      })
    const textOf = (value) =>
      typeof value === 'string' ? value : value?.byteLength ? new TextDecoder().decode(value) : JSON.stringify(value)
    const entries = {}
    for (const { name } of await indexedDB.databases()) {
      const database = await result(indexedDB.open(name))
      for (const storeName of database.objectStoreNames) {
        const transaction = database.transaction(storeName, 'readwrite')
        const committed = new Promise((resolve) => (transaction.oncomplete = resolve))
        const store = transaction.objectStore(storeName)
        for (const key of await result(store.getAllKeys())) {
          if (changes[key] === null) store.delete(key)
          else if (key in changes) store.put(new TextEncoder().encode(changes[key]), key)
          else entries[key] = textOf(await result(store.get(key)))
        }
        await committed
      }
      database.close()
    }
    return entries
  }, changes)
}

export const segmentsOf = async (tab, clipId) =>
  Object.keys(await stored(tab)).filter((key) => key.startsWith(`s/${clipId}/`))

/** How many values in this origin's IndexedDB are `Blob`s. */
export function storedBlobs(tab) {
  return tab.run(async () => {
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)))
    const database = await result(indexedDB.open((await indexedDB.databases())[0].name))
    const values = await result(database.transaction('entries').objectStore('entries').getAll())
    database.close()
    return values.filter((value) => value instanceof Blob).length
  })
}

export const storedCursor = async (tab, clipId) => JSON.parse((await stored(tab))[`i/${clipId}/head`] ?? '{}').seq ?? 0

/** Waits until the cache has all that the tab shows of a running clip, and resolves with that `seq`. */
export function untilStored(tab, clipId) {
  return eventually(async () => {
    const { streams } = await tab.run(() => app.client.inspect())
    const { seq } = streams.find(({ id }) => id === clipId)
    expect(await storedCursor(tab, clipId)).toBe(seq)
    return seq
  })
}

export const untilFileIsStored = (tab, clipId) =>
  eventually(async () => expect(await stored(tab)).toHaveProperty([`f/${clipId}/`]))

export const databaseNames = (tab) => tab.run(async () => (await indexedDB.databases()).map(({ name }) => name))
