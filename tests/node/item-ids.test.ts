import { expect } from 'vitest'
import { rig, shows } from './rig'

const test = rig()
const chunksOf = async (client, job) => (await client.startClip(job.request).done).chunks

test('an id belongs to its type', async ({ client, job }) => {
  job.finish(
    { type: 'step', id: '1', data: ['search'] },
    { type: 'source', id: '1', data: ['a.pdf'] },
    { type: 'step', id: '1', append: true, data: ['read'] },
    { type: 'source', id: '1', data: ['b.pdf'] },
  )
  expect(await chunksOf(client, job)).toMatchObject([
    { type: 'step', data: ['search', 'read'] },
    { type: 'source', data: ['b.pdf'] },
  ])
})

test('no two pairs of a type and an id are taken for one', async ({ client, job }) => {
  const items = [':', '/', ' ', ''].flatMap((mark, data) => [
    { type: `a${mark}b`, id: 'c', data },
    { type: 'a', id: `b${mark}c`, data },
  ])
  expect(await chunksOf(client, job.finish(...items))).toEqual(items)
})

test('an item keeps its id as it grows or is replaced, and one that had none has none', async ({ client, job }) => {
  job.finish(
    { type: 'table', id: 'terms', data: [1] },
    { type: 'chart', id: 'trend', data: 'old' },
    { type: 'note', data: 'plain' },
    { type: 'table', id: 'terms', append: true, data: [2] },
    { type: 'chart', id: 'trend', data: 'new' },
    'text',
  )
  expect(await chunksOf(client, job)).toStrictEqual([
    { type: 'table', id: 'terms', data: [1, 2] },
    { type: 'chart', id: 'trend', data: 'new' },
    { type: 'note', data: 'plain' },
    { type: 'text', data: 'text' },
  ])
})

test('a late `for await` can match the rows that follow to their table', async ({ client, job }) => {
  const handle = client.startClip(job.send({ type: 'table', id: 'terms', data: [1] }).request)
  await shows(handle, { chunks: [{ data: [1] }] })
  const deltas = []
  for await (const delta of handle) {
    if (deltas.push(delta) === 1) job.finish({ type: 'table', id: 'terms', append: true, data: [2] })
  }
  expect(deltas).toEqual([
    { type: 'table', id: 'terms', data: [1] },
    { type: 'table', id: 'terms', append: true, data: [2] },
  ])
})
