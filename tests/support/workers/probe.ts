import { json } from 'node:stream/consumers'
import { serve, type HttpServer } from '../http'

/** A worker's report that it has reached a place in its job. */
export interface Visit {
  label: string
  pid: number
}

export interface Probe extends HttpServer {
  visits: Visit[]
  labels(): string[]
  /** Resolves once the label has been visited, by that process if one is named. */
  visited(label: string, pid?: number): Promise<void>
  /** Keeps whoever visits the label waiting, until the returned function is called. */
  hold(label: string): () => void
}

/** Stands for the paid services that a job calls: it counts the calls, and can make one slow. */
export async function startProbe(): Promise<Probe> {
  const visits: Visit[] = []
  const holds = new Map<string, Promise<void>>()
  const waiting: (() => void)[] = []
  const labels = (): string[] => visits.map(({ label }) => label)
  const server = await serve(async (request, response) => {
    // A worker may be killed in the middle of its request.
    const visit = (await json(request).catch(() => undefined)) as Visit | undefined
    if (!visit) return
    visits.push(visit)
    const count = visits.filter(({ label }) => label === visit.label).length
    for (const wake of waiting.splice(0)) wake()
    await holds.get(visit.label)
    response.writeHead(200, { connection: 'close' }).end(String(count))
  })
  return {
    ...server,
    visits,
    labels,
    async visited(label, pid) {
      const isAwaited = (visit: Visit): boolean => visit.label === label && visit.pid === (pid ?? visit.pid)
      while (!visits.some(isAwaited)) await new Promise<void>((wake) => waiting.push(wake))
    },
    hold(label) {
      let release = (): void => {}
      holds.set(label, new Promise((resolve) => (release = resolve)))
      return release
    },
  }
}

/** For steps that visit their numbers. Each must follow the last, but a new process may repeat the one step before it. */
export function stepsOutOfTurn(visits: Visit[]): Visit[] {
  return visits.filter(({ label, pid }, index) => {
    const before = visits[index - 1] ?? { label: '-1', pid }
    const advance = Number(label) - Number(before.label)
    return advance !== 1 && !(advance === 0 && pid !== before.pid)
  })
}
