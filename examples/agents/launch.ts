import { fileURLToPath } from 'node:url'
import { root } from '../../scripts/lib/paths'
import { startProcess, type RunningProcess } from '../../scripts/lib/process'

export type Settings = {
  PAPERCLIP_URL: string
  /** For a server with logins. */
  PAPERCLIP_TOKEN?: string
  INBOX: string
  WEBHOOK_URL: string
  PACE_MS?: string
}

export const besideExample = (name: string): string => fileURLToPath(new URL(name, import.meta.url))

/** Starts one agent as a process of its own. */
export function launch(agentId: string, env: Settings, echo = false): Promise<RunningProcess> {
  const args = ['--import', 'tsx', besideExample(`${agentId}.ts`)]
  return startProcess(process.execPath, args, { ready: /is running/, cwd: root, env, echo })
}
