import { startProcess } from '../../scripts/lib/process'
import { programPath } from '../../scripts/lib/programs'
import { freePort } from './http'

export interface RedisOptions {
  port?: number
  /** A folder whose `dump.rdb` it loads. */
  dir?: string
}

/** A Redis that writes nothing to disk, and is empty by default. */
export async function startRedis({ port, dir }: RedisOptions = {}): Promise<{ url: string; stop(): Promise<unknown> }> {
  port ??= await freePort()
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', ...(dir ? ['--dir', dir] : [])]
  const redis = await startProcess(programPath('redis-server'), args, { ready: /Ready to accept connections/ })
  return { url: `redis://127.0.0.1:${port}`, stop: redis.stop }
}
