import type { ChunkOf } from 'paperclip-client'
import type { ReactNode } from 'react'
import { counted, formatNumber } from '../lib/format'
import { resultSchema, type schemas } from '../lib/schemas'
import { Chart } from './Chart'
import { LeftOut } from './LeftOut'
import { Table } from './Table'

interface Props {
  chunks: readonly ChunkOf<typeof schemas>[]
  result: unknown
}

export function Findings({ chunks, result }: Props): ReactNode {
  const column = chunks.find((chunk) => chunk.type === 'column')?.data
  const leftOut = chunks.find((chunk) => chunk.type === 'left-out')?.data
  const allLeftOut = chunks.find((chunk) => chunk.type === 'file')?.data
  const slices = chunks.find((chunk) => chunk.type === 'slices')?.data
  // Only a job that has completed has a result, so a part's mean is never shown as the whole's.
  const whole = resultSchema.safeParse(result).data
  if (!column) return null
  const format = (value: number): string => formatNumber(value, column.max - column.min)

  return (
    <>
      <p>
        The column “{column.name}”{column.unit && `, in ${column.unit},`}
        {whole ? (
          <>
            {` has ${counted(whole.count, 'number')} with a mean of `}
            <strong>{format(whole.mean)}</strong>.
          </>
        ) : (
          ' is not finished, so these figures cover only a part of it.'
        )}
      </p>
      {leftOut && <LeftOut groups={leftOut} fullList={allLeftOut} />}
      {slices && <Chart means={slices.map(({ mean }) => mean)} format={format} />}
      {slices && <Table slices={slices} format={format} />}
    </>
  )
}
