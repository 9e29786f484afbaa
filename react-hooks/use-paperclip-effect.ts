import { useEffect } from 'react'
import { PaperclipError, type ChannelMessage } from '../js'
import { useChannel, type ChannelOption } from './use-channel'
import { useLatest } from './use-latest'

/** Calls `callback` once for each message of that type from that agent, the ones missed during a drop included. */
export function usePaperclipEffect<Payload = unknown>(
  agentId: string,
  eventType: string,
  callback: (payload: Payload, message: ChannelMessage) => unknown,
  options: ChannelOption = {},
): void {
  if (typeof callback !== 'function') {
    const suggestion = 'Call usePaperclipEffect(agentId, eventType, callback).'
    throw new PaperclipError({ code: 'VALIDATION_FAILED', message: `There is no callback. ${suggestion}`, suggestion })
  }
  const channel = useChannel(options.channel)
  const latest = useLatest(callback)
  useEffect(
    () =>
      channel.onMessage((message) => {
        if (message.type === eventType && message.from === agentId) latest.current(message.payload as Payload, message)
      }),
    [channel, agentId, eventType, latest],
  )
}
