// `npm run size`: what the built package adds to a production app that uses useClipState, React itself left out.
import { gzippedSizes, WITH_USE_CLIP_STATE } from './lib/gzipped-sizes'
import { fail } from './lib/run'

/** Gzipped bytes. `eager` loads with the page; `total` adds the lazy chunks that hold the module. */
const BUDGETS = { eager: 15_000, total: 189_000 }

const sizes = await gzippedSizes(WITH_USE_CLIP_STATE)
const parts = ['eager', 'total'] as const
for (const part of parts) console.log(`${part}: ${sizes[part]} bytes gzipped, of a budget of ${BUDGETS[part]}`)
if (parts.some((part) => sizes[part] > BUDGETS[part])) fail('Over budget. The budgets are in scripts/size.ts.')
