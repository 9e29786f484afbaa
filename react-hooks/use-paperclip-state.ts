import { useDebugValue } from 'react'
import { agentStatus, type AgentStatus } from '../js'
import { useChannel, type ChannelOption } from './use-channel'
import { useSource } from './use-source'

/** A remote agent's state. Other agents' changes do not render the component. */
export function usePaperclipState(agentId: string, { channel }: ChannelOption = {}): AgentStatus {
  const status = useSource(useChannel(channel), (state) => agentStatus(state, agentId))
  useDebugValue(`${agentId}: ${status.state}`)
  return status
}
