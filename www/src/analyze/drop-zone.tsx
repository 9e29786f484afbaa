import { useEffect, useEffectEvent, useState, type ChangeEvent, type ReactElement, type Ref } from 'react'
import { Icon } from '../common/icon'

interface Props {
  inputRef: Ref<HTMLInputElement>
  onFiles: (files: File[]) => void
}

export function DropZone({ inputRef, onFiles }: Props): ReactElement {
  const [hovering, setHovering] = useState(false)

  const follow = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return
    event.preventDefault()
    setHovering(event.type === 'dragover')
    if (event.type === 'drop') onFiles([...event.dataTransfer.files])
  })

  // The whole page takes a drop. Otherwise the browser would leave it to show a file that just missed.
  useEffect(() => {
    const listening = new AbortController()
    for (const type of ['dragover', 'dragleave', 'drop'] as const) {
      addEventListener(type, (event) => follow(event), { signal: listening.signal })
    }
    return () => listening.abort()
  }, [])

  function pick({ target }: ChangeEvent<HTMLInputElement>): void {
    onFiles([...(target.files ?? [])])
    // Otherwise picking the same file again would fire no event.
    target.value = ''
  }

  return (
    <label className="dropzone" data-hovering={hovering}>
      <Icon name="upload" />
      <strong>Choose documents</strong>
      <span>or drop them here: PDF, Word or text</span>
      <input ref={inputRef} className="visually-hidden" type="file" multiple onChange={pick} />
    </label>
  )
}
