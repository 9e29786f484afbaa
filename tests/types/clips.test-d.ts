import { createClient, type ClipState, type ClipStatus, type FileData, type PaperclipError } from 'paperclip-client'
import { useClips, useClipState } from 'paperclip-client/react'
import { expectTypeOf, test } from 'vitest'
import { z } from 'zod'

const schemas = {
  table: z.array(z.object({ term: z.string() })),
  score: z.string().transform(Number),
}

test('`schemas` make `chunks` a union that `type` narrows', () => {
  for (const chunk of useClipState({ schemas }).state.chunks) {
    if (chunk.type === 'table') expectTypeOf(chunk.data).toEqualTypeOf<{ term: string }[]>()
    if (chunk.type === 'score') expectTypeOf(chunk.data).toEqualTypeOf<number>()
    if (chunk.type === 'text') expectTypeOf(chunk.data).toEqualTypeOf<string>()
    if (chunk.type === 'file') expectTypeOf(chunk.data).toEqualTypeOf<FileData>()
  }
})

test('callbacks get the same union', () => {
  useClipState({
    schemas,
    onChunk: (delta) => delta.type === 'score' && expectTypeOf(delta.data).toEqualTypeOf<number>(),
    onComplete: ({ chunks: [chunk] }) => chunk?.type === 'score' && expectTypeOf(chunk.data).toEqualTypeOf<number>(),
    onError: (error) => expectTypeOf(error).toEqualTypeOf<PaperclipError>(),
  })
})

test('with no schemas, any type may come and its data is unknown', () => {
  const { chunks, status, error } = useClipState().state
  expectTypeOf(chunks[0]!).toEqualTypeOf<{ type: string; data: unknown; id?: string | number }>()
  expectTypeOf(status).toEqualTypeOf<ClipStatus>()
  expectTypeOf(error).toEqualTypeOf<PaperclipError | null>()
})

test('`select` gives `state` its type, and sees the typed chunks', () => {
  expectTypeOf(useClipState({ select: ({ progress }) => progress }).state).toEqualTypeOf<number>()
  const { state } = useClipState({
    schemas,
    select: ({ chunks }) => chunks.flatMap((chunk) => (chunk.type === 'table' ? chunk.data : [])),
  })
  expectTypeOf(state).toEqualTypeOf<{ term: string }[]>()
})

test('a request takes files, and refuses what the server would', () => {
  const { startClip } = useClipState()
  const file_attachments = [new File([], 'a'), { name: 'b', mime_type: 'text/plain', data: '' }]
  expectTypeOf(startClip({ model: 'm', messages: [], file_attachments }).done).resolves.toEqualTypeOf<ClipState>()
  startClip({ model: 'm', input: { topic: 'rivers' }, tags: ['draft'] })
  // @ts-expect-error: no model
  startClip({ messages: [] })
  // @ts-expect-error: no such role
  startClip({ model: 'm', messages: [{ role: 'robot', content: '' }] })
  // @ts-expect-error: no such strategy
  createClient({ cacheStrategy: 'disk' })
})

test("only the server's list has questions and a connection", () => {
  const clips = useClips({ from: 'server', tag: 'reports' })
  expectTypeOf(clips[0]!.cached).toEqualTypeOf<boolean>()
  expectTypeOf(clips.error).toEqualTypeOf<PaperclipError | null>()
  expectTypeOf(useClips({ limit: 5 })[0]!).not.toHaveProperty('question')
})
