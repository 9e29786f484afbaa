import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, vi } from 'vitest'
import { chatRig, numbered, reads, turnsOn } from './chat-rig'

const test = chatRig('', ['--max-jobs', '1', '--lease-ms', '2000'])

test('a message that waits through a restart reaches the route once, with a cookie that was never stored', async ({
  server,
  open,
  connect,
  id,
}) => {
  const busyId = crypto.randomUUID()
  void open({ id: busyId }).chat.sendMessage({ text: 'This takes the only place.' })
  await server.call(busyId)

  const [cookie, onError] = ['session=only-in-memory', vi.fn()]
  const { chat, client } = open({ onError }, connect({ headers: { cookie } }))
  numbered(server, id)
  void chat.sendMessage({ text: 'A stored message' })
  await expect.poll(() => turnsOn(client, id)).toMatchObject([{ status: 'queued' }])
  await server.kill()
  const files = readdirSync(server.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  const written = server.output() + files.map((file) => readFileSync(join(file.parentPath, file.name))).join('')
  expect([written.includes('A stored message'), written.includes('only-in-memory')]).toEqual([true, false])

  await server.restart()
  await reads(chat, ['A stored message', 'Answer 1'])
  expect(server.callsOf(id).map(({ headers }) => headers.cookie)).toEqual([cookie])
  expect(onError).not.toHaveBeenCalled()
})
