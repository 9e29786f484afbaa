import { useEffect, useState } from 'react'

type StorageName = 'localStorage' | 'sessionStorage'

// A browser that blocks storage throws on any use of it. The text then lasts as long as its component.
function read(storage: StorageName, key: string): string | null {
  try {
    return window[storage].getItem(key)
  } catch {
    return null
  }
}

function write(storage: StorageName, key: string, text: string): void {
  try {
    window[storage].setItem(key, text)
  } catch (error) {
    console.warn(error)
  }
}

/** As `useState` for a text that outlasts a change of page and a reload. `key` must not change. */
export function useStored(storage: StorageName, key: string, initial = ''): [string, (text: string) => void] {
  const [text, setText] = useState(() => read(storage, key) ?? initial)
  useEffect(() => write(storage, key, text), [storage, key, text])
  return [text, setText]
}
