import { useContext, useMemo } from 'react'
import type { Channel } from '../js'
import { ChannelContext } from './context'
import { usePaperclip } from './use-paperclip'

export interface ChannelOption {
  /** Default: the provider's `channel`, or else `chn_default`. */
  channel?: string
}

export function useChannel(name: string | undefined): Channel {
  const [client, fallback] = [usePaperclip(), useContext(ChannelContext)]
  return useMemo(() => client.channel(name ?? fallback), [client, name, fallback])
}
