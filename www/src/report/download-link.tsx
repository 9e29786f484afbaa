import type { FileData } from 'paperclip-client'
import { useEffect, useRef, type ReactElement } from 'react'
import { formatBytes } from '../common/format'
import { Icon } from '../common/icon'

export function DownloadLink({ file }: { file: FileData }): ReactElement {
  const link = useRef<HTMLAnchorElement>(null)

  useEffect(() => {
    const url = URL.createObjectURL(file.blob)
    link.current?.setAttribute('href', url)
    return () => URL.revokeObjectURL(url)
  }, [file.blob])

  return (
    <a ref={link} className="button" download={file.name}>
      <Icon name="download" />
      {file.name}
      <small>{formatBytes(file.size)}</small>
    </a>
  )
}
