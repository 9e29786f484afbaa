import type { PaperclipClient } from '..'

/** Stands in where there is no `localStorage`, or where it refuses a write. */
const memory = new Map<string, string>()

/** Small values that the tabs of one user share. `localStorage` has stored a value before the code after it runs. */
export class Notes {
  constructor(private readonly client: PaperclipClient) {}

  keyOf(name: string): string {
    return this.client.storageKey(`chat ${name}`)
  }

  get<Value>(name: string): Value | undefined {
    const key = this.keyOf(name)
    try {
      return (JSON.parse(memory.get(key) ?? window.localStorage.getItem(key) ?? 'null') as Value | null) ?? undefined
    } catch {
      return undefined
    }
  }

  /** `undefined` removes the value. */
  set(name: string, value: unknown): void {
    const [key, json] = [this.keyOf(name), JSON.stringify(value) as string | undefined]
    memory.delete(key)
    try {
      if (json === undefined) window.localStorage.removeItem(key)
      else window.localStorage.setItem(key, json)
    } catch {
      if (json !== undefined) memory.set(key, json)
    }
  }
}
