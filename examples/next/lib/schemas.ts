// What worker/report.py sends.
import { z } from 'zod'

const column = z.object({ name: z.string(), unit: z.string(), min: z.number(), max: z.number() })
const leftOut = z.object({ reason: z.string(), count: z.number(), lines: z.string() })
const slice = z.object({ lines: z.string(), min: z.number(), mean: z.number(), max: z.number() })

/** These check each item, and give `chunks` its type. */
export const schemas = { column, 'left-out': z.array(leftOut), slices: z.array(slice) }
export const questionSchema = z.object({ text: z.string(), options: z.array(z.string()) })
export const resultSchema = z.object({ count: z.number(), mean: z.number() })

export type LeftOutRows = z.infer<typeof leftOut>
export type Slice = z.infer<typeof slice>
