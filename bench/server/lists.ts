// What the first 50 rows of a user's list cost, with few clips and with many.
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { signToken } from '../../js/token'
import { byFifty, call, launchWorker, START, startBody } from './jobs'
import { launchPaperclip, storeFlags, type Scope, type StoreName } from './targets'

const SECRET = 'a secret for the benchmark, of more than thirty-two bytes'
const ROWS = 50
const FEW = 100
const MANY = Number(process.env.BENCH_CLIPS ?? 100_000)
const READS = 300
/** Only the oldest clips have it, so a store that filters the whole list would have to pass all the others. */
const TAG = 'oldest'

type Read = (tag: string) => Promise<number>

/** Runs `count` jobs for one user. Returns what reads their list once, and gives the ms that it took. */
async function serverWith(scope: Scope, store: StoreName, count: number): Promise<Read> {
  const own = { ...scope, dir: join(scope.dir, String(count)) }
  mkdirSync(own.dir)
  const flags = [...(await launchWorker(own)), ...(await storeFlags(own, store))]
  const origin = await launchPaperclip(own, flags, { PAPERCLIP_JWT_SECRET: SECRET })
  const headers = { authorization: `Bearer ${await signToken({ sub: 'ana', expiresIn: 86_400 }, SECRET)}` }
  await byFifty(count, async (number) => {
    const body = startBody(`clp_${number}`, { line: '{"text":"a"}' }, { tags: [number < ROWS ? TAG : 'later'] })
    const { status, tail } = await call(origin, { path: START, body: [body], headers })
    if (!tail.includes('"type":"completed"')) throw new Error(`A start was answered with ${status}: ${tail}`)
  })
  return async (tag) => {
    const url = `${origin}/api/v1/clip/stream?live=false&cursor=list.${ROWS}.${Buffer.from(tag).toString('base64url')}`
    const began = performance.now()
    const text = await (await fetch(url, { headers })).text()
    const ms = performance.now() - began
    if (text.match(/"status":"completed"/g)?.length !== ROWS) throw new Error(`The list is not whole: ${text}`)
    return ms
  }
}

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1]!

/** The two servers are read in turns, so that other load weighs on both alike. */
export async function measureLists(scope: Scope, store: StoreName): Promise<string[]> {
  const [readFew, readMany] = [await serverWith(scope, store, FEW), await serverWith(scope, store, MANY)]
  const cells: string[] = []
  for (const tag of ['', TAG]) {
    const [few, many]: [number[], number[]] = [[], []]
    for (let read = 0; read < READS; read++) {
      few.push(await readFew(tag))
      many.push(await readMany(tag))
    }
    cells.push(median(few).toFixed(2), median(many).toFixed(2), (median(many) / median(few)).toFixed(2))
  }
  return cells
}
