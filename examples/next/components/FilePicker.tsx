import type { ChangeEvent, ReactNode } from 'react'
import { sampleFile } from '../lib/sample'

// A double click then gives the same file twice, for which Paperclip starts one job.
let sample: File | undefined

export function FilePicker({ onPick }: { onPick(file: File): void }): ReactNode {
  function pick({ target }: ChangeEvent<HTMLInputElement>): void {
    if (target.files?.[0]) onPick(target.files[0])
    // So that the same file can be picked again.
    target.value = ''
  }

  return (
    <div className="row picker">
      <label className="button primary">
        Choose a CSV file
        <input type="file" accept=".csv,.tsv,text/csv" onChange={pick} />
      </label>
      <button onClick={() => onPick((sample ??= sampleFile()))}>Use a sample</button>
    </div>
  )
}
