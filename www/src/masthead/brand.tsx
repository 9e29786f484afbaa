import type { ReactElement } from 'react'

export function Brand(): ReactElement {
  return (
    <span className="brand">
      <img src="/icon.svg" alt="" width={30} height={30} />
      Paperclip
    </span>
  )
}
