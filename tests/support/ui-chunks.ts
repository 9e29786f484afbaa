import fc from 'fast-check'

type Chunk = Record<string, unknown>

const text = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 6 }), fc.constantFrom('', '\n\n', 'data: x\r\n', '"\\'))
const data = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.oneof(text, fc.integer(), fc.array(fc.boolean())))
const providerMetadata = fc.option(fc.record({ maker: data }), { nil: undefined, freq: 2 })

/** Each list of chunks must keep its order, and may be interleaved with any other. */
type Strand = (id: string) => Chunk[]

const textPart = fc
  .record({
    kind: fc.constantFrom('text', 'reasoning'),
    deltas: fc.array(fc.record({ delta: text, providerMetadata })),
    providerMetadata,
    isEnded: fc.boolean(),
  })
  .map(({ kind, deltas, providerMetadata, isEnded }): Strand => (id) => [
    { type: `${kind}-start`, id },
    ...deltas.map((delta) => ({ type: `${kind}-delta`, id, ...delta })),
    ...(isEnded ? [{ type: `${kind}-end`, id, providerMetadata }] : []),
  ])

const toolEnding = fc.oneof(
  fc.constant([]),
  data.map((output) => [{ type: 'tool-output-available', output }]),
  data.map((output) =>
    [true, undefined].map((preliminary) => ({ type: 'tool-output-available', output, preliminary })),
  ),
  text.map((errorText) => [{ type: 'tool-output-error', errorText }]),
  fc.constant([{ type: 'tool-approval-request', approvalId: 'approval' }]),
  text.map((errorText) => [{ type: 'tool-input-error', toolName: 'look', input: {}, errorText }]),
  fc.constant([{ type: 'tool-approval-request', approvalId: 'approval' }, { type: 'tool-output-denied' }]),
)

const toolCall = fc
  .record({
    input: data,
    kind: fc.constantFrom({}, { dynamic: true }, { providerExecuted: true }),
    isStreamed: fc.boolean(),
    ending: toolEnding,
  })
  .map(({ input, kind, isStreamed, ending }): Strand => (toolCallId) => {
    const pieces = JSON.stringify(input).match(/.{1,5}/gsu)!
    const deltas = pieces.map((inputTextDelta) => ({ type: 'tool-input-delta', inputTextDelta }))
    const streamed = isStreamed ? [{ type: 'tool-input-start', toolName: 'look', ...kind }, ...deltas] : []
    const chunks = [...streamed, { type: 'tool-input-available', toolName: 'look', input, ...kind }, ...ending]
    return chunks.map((chunk) => ({ ...chunk, toolCallId }))
  })

const single = fc
  .oneof(
    fc.record({ type: fc.constantFrom('data-a', 'data-b'), data, id: fc.constantFrom(undefined, '1', '2') }),
    fc.record({ type: fc.constant('data-note'), data, transient: fc.constant(true) }),
    fc.record({ type: fc.constant('source-url'), sourceId: text, url: text, providerMetadata }),
    fc.record({ type: fc.constant('source-document'), sourceId: text, mediaType: text, title: text }),
    fc.record({ type: fc.constantFrom('file', 'reasoning-file'), url: text, mediaType: text }),
    fc.record({ type: fc.constant('custom'), kind: fc.constant('maker.note'), providerMetadata }),
    text.map((text) => ({ type: 'steering-message', id: 'steer', parts: [{ type: 'text', text }] })),
    fc.record({ type: fc.constant('message-metadata'), messageMetadata: data }),
  )
  .map((chunk): Strand => () => [chunk])

const step = fc
  .tuple(
    fc.array(fc.oneof(textPart, textPart, toolCall, single), { maxLength: 5 }),
    fc.array(fc.nat(), { minLength: 1 }),
    fc.constantFrom('finish-step', 'finish-step', 'reset-step'),
  )
  .map(([strands, picks, end]): Strand => (stepId) => {
    const waiting = strands.map((strand, place) => strand(`${stepId}-${place}`))
    const chunks: Chunk[] = []
    for (let open = waiting; open.length > 0; open = open.filter((strand) => strand.length > 0)) {
      chunks.push(open[picks[chunks.length % picks.length]! % open.length]!.shift()!)
    }
    return [{ type: 'start-step' }, ...chunks, { type: end }]
  })

/** A valid UI message stream, which may end in an error. */
export const uiChunks: fc.Arbitrary<Chunk[]> = fc
  .record({
    start: fc.record({ messageId: fc.constant('answer'), messageMetadata: data }, { requiredKeys: [] }),
    steps: fc.array(step, { minLength: 1, maxLength: 3 }),
    repeatsIds: fc.boolean(),
    end: fc.oneof(
      { weight: 4, arbitrary: fc.record({ type: fc.constant('finish'), messageMetadata: data }) },
      fc.constant({ type: 'abort' }),
      fc.constant({ type: 'error', errorText: 'The model is tired.' }),
    ),
  })
  .map(({ start, steps, repeatsIds, end }) => [
    { type: 'start', ...start },
    ...steps.flatMap((step, place) => step(repeatsIds ? 'any' : `${place}`)),
    end,
  ])
