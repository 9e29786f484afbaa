import { readFileSync } from 'node:fs'

/** A dump of a database. In its values, `$bytes`, `$file` and `$undefined` stand for what JSON cannot hold. */
export const readSample = (name) =>
  JSON.parse(readFileSync(new URL(`../samples/${name}.json`, import.meta.url), 'utf8'))

/** Makes the sample the database of `scope` for the tab's own origin. */
export function loadSample(tab, sample, scope) {
  return tab.run(
    async ([{ version, stores }, scope]) => {
      const revive = (value) => {
        if (typeof value !== 'object' || value === null) return value
        if (Array.isArray(value)) return value.map(revive)
        if (value.$undefined) return undefined
        if (value.$bytes) return Uint8Array.from(atob(value.$bytes), (letter) => letter.charCodeAt(0))
        if (value.$file) {
          const { name, filler, times, ...options } = value.$file
          return new File([filler.repeat(times)], name, options)
        }
        return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, revive(each)]))
      }
      const request = indexedDB.open(`paperclip ${JSON.stringify([location.origin, scope])}`, version)
      request.onupgradeneeded = () => {
        for (const [name, entries] of Object.entries(stores)) {
          const store = request.result.createObjectStore(name)
          for (const [key, value] of Object.entries(entries)) store.put(revive(value), key)
        }
      }
      await new Promise((resolve, reject) => Object.assign(request, { onsuccess: resolve, onerror: reject }))
      request.result.close()
    },
    [sample, scope],
  )
}
