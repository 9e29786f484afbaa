import * as svelte from 'paperclip-client/svelte'
import * as vue from 'paperclip-client/vue'
import { get, readable } from 'svelte/store'
import { expectTypeOf, test } from 'vitest'
import { z } from 'zod'

const schemas = { score: z.string().transform(Number) }

test("Vue's composables keep the types of schemas and sessions", () => {
  for (const chunk of vue.useClipState(() => ({ schemas })).state.value.chunks) {
    if (chunk.type === 'score') expectTypeOf(chunk.data).toEqualTypeOf<number>()
  }
  expectTypeOf(vue.usePaperclipStream<number>('id').value.data).toEqualTypeOf<number | null>()
})

test("only the server's list has a status", () => {
  expectTypeOf(vue.useClips(() => ({ from: 'server' })).value.loading).toEqualTypeOf<boolean>()
  expectTypeOf(get(svelte.useClips({ from: 'server' })).loading).toEqualTypeOf<boolean>()
  expectTypeOf(vue.useClips().value).not.toHaveProperty('loading')
})

test("Svelte's stores keep the types of schemas and sessions", () => {
  for (const chunk of get(svelte.useClipState(readable({ schemas })).state).chunks) {
    if (chunk.type === 'score') expectTypeOf(chunk.data).toEqualTypeOf<number>()
  }
  expectTypeOf(get(svelte.usePaperclipStream<number>('id')).data).toEqualTypeOf<number | null>()
})
