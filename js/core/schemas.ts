import { misuse, PaperclipError } from '../error'
import type { BuiltInChunk, Chunk } from './types'

interface Issue {
  readonly message: string
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined
}

type Verdict<Output> = { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] }

/** As much of Standard Schema as is used here. */
interface Schema<Output = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>
    readonly types?: { readonly output: Output } | undefined
  }
}

/** A validator for the `data` of each chunk type. */
export type ChunkSchemas = Record<string, Schema>

type SchemaChunk<Schemas extends ChunkSchemas> = {
  [Type in keyof Schemas & string]: { type: Type; data: NonNullable<Schemas[Type]['~standard']['types']>['output'] }
}[keyof Schemas & string]

/** Stands for any type that has no schema. Such items pass unchecked, and a `string` here would stop all narrowing. */
type OtherChunk = { type: '(a type with no schema)'; data: unknown }

export type ChunkOf<Schemas> = Schemas extends ChunkSchemas
  ? (
      SchemaChunk<Schemas> | Extract<BuiltInChunk, { type: Exclude<BuiltInChunk['type'], keyof Schemas> }> | OtherChunk
    ) &
      Pick<Chunk, 'id'>
  : Chunk

/** The chunk with its schema's output as `data`, or why it is bad. */
export function checkChunk<C extends Chunk>(chunk: C, schemas: ChunkSchemas): C | PaperclipError {
  if (!Object.hasOwn(schemas, chunk.type)) return chunk
  const verdict = schemas[chunk.type]?.['~standard']?.validate(chunk.data)
  if (!verdict || 'then' in verdict) {
    const suggestion = 'Give a synchronous Standard Schema, such as one from zod or valibot.'
    throw misuse(`schemas.${chunk.type} cannot be used.`, suggestion)
  }
  if (!verdict.issues) return { ...chunk, data: verdict.value }
  const details = verdict.issues.map(({ message, path = [] }) => {
    const keys = path.map((step) => String(typeof step === 'object' ? step.key : step))
    return { message, path: keys.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('') }
  })
  const message = `A "${chunk.type}" item does not match its schema: ${details[0]?.path} ${details[0]?.message}`
  const suggestion = 'Correct the schema or the backend.'
  return new PaperclipError({ code: 'VALIDATION_FAILED', message, suggestion, details })
}

interface Checked {
  chunks: readonly Chunk[]
  /** Left out if there is none. */
  invalid?: readonly PaperclipError[]
}

/** Checks each item once, so that it keeps its identity, also where `schemas` is written inline. */
export function createChecker(): (chunks: readonly Chunk[], schemas: ChunkSchemas) => Checked {
  const verdicts = new WeakMap<Chunk, Chunk | PaperclipError>()
  let last: { all: readonly Chunk[]; checked: Checked } | undefined
  return (all, schemas) => {
    if (last?.all === all) return last.checked
    const chunks: Chunk[] = []
    const invalid: PaperclipError[] = []
    for (const chunk of all) {
      const verdict = verdicts.get(chunk) ?? checkChunk(chunk, schemas)
      verdicts.set(chunk, verdict)
      if (verdict instanceof PaperclipError) invalid.push(verdict)
      else chunks.push(verdict)
    }
    last = { all, checked: invalid.length ? { chunks, invalid } : { chunks } }
    return last.checked
  }
}
