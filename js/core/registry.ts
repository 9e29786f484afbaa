/** One value for each id, for as long as anything refers to it. */
export class Registry<T extends object> {
  private readonly values = new Map<string, WeakRef<T>>()
  /** A value may have several. */
  private readonly ids = new WeakMap<T, string[]>()
  private readonly finalizer: FinalizationRegistry<string>

  constructor(onCollected: (id: string) => void) {
    this.finalizer = new FinalizationRegistry((id) => {
      if (!this.get(id) && this.values.delete(id)) onCollected(id)
    })
  }

  get(id: string): T | undefined {
    return this.values.get(id)?.deref()
  }

  all(): T[] {
    return [...new Set([...this.values.keys()].flatMap((id) => this.get(id) ?? []))]
  }

  add(id: string, value: T): void {
    this.values.set(id, new WeakRef(value))
    this.ids.set(value, [...(this.ids.get(value) ?? []), id])
    this.finalizer.register(value, id)
  }

  delete(value: T): void {
    for (const id of this.ids.get(value) ?? []) if (this.get(id) === value) this.values.delete(id)
  }
}
