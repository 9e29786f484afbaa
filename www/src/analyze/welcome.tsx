import type { ReactElement } from 'react'

const THINGS_TO_TRY = {
  'Cut the connection': 'The job goes on. Switch it back, and only what you missed is fetched.',
  'Restart the server': 'It is killed in mid-sentence. The job goes on, and no word is lost.',
  'Reload the page': 'What had arrived is back at once, and the rest follows.',
  'Open a second browser': 'It shows the same history, live. Answer the job’s question there.',
  'Share the report': 'A guest with the link watches it being written, and can change nothing.',
  'Go offline': 'This page and the reports that you have opened still work.',
}

export function Welcome(): ReactElement {
  return (
    <section className="welcome card">
      <h1>
        Start a long job. <em>Then try to lose it.</em>
      </h1>
      <p>
        A worker reads your document and streams back a summary, a table, a chart and a file. While it works, try any of
        these.
      </p>
      <ul>
        {Object.entries(THINGS_TO_TRY).map(([action, outcome]) => (
          <li key={action}>
            <strong>{action}</strong>
            {outcome}
          </li>
        ))}
      </ul>
    </section>
  )
}
