/** One value for each id, for as long as anything refers to it. */
export class Registry<T extends object> {
  private readonly values = new Map<string, WeakRef<T>>()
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
    this.finalizer.register(value, id)
  }

  delete(value: T): void {
    for (const [id, known] of this.values) if (known.deref() === value) this.values.delete(id)
  }
}
