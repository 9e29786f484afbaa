import type { ChannelMessage } from 'paperclip-client'
import { usePaperclip } from 'paperclip-client/react'
import { useEffect, useState, type ReactElement } from 'react'
import { formatTime } from '../common/format'

const KEPT_EVENTS = 100

function subjectOf(message: ChannelMessage): string {
  const { name, target, reason } = (message.payload ?? {}) as Record<string, unknown>
  const subject = name ?? target ?? reason
  return typeof subject === 'string' ? subject : ''
}

export function EventLog(): ReactElement {
  const client = usePaperclip()
  const [events, setEvents] = useState<ChannelMessage[]>([])

  // `usePaperclipEffect` follows one type from one agent. A log wants them all.
  useEffect(
    () =>
      client.channel().onMessage((message) => {
        if (message.type === 'state') return
        setEvents((earlier) => [message, ...earlier].slice(0, KEPT_EVENTS))
      }),
    [client],
  )

  return (
    <section className="card feed">
      <h2 id="events-title">Events</h2>
      {events.length === 0 && <p className="hint">None since this page opened.</p>}
      <div role="log" aria-labelledby="events-title">
        {events.map((event) => (
          <div className="event" key={`${event.seq}:${event.timestamp}`} data-type={event.type}>
            <code>{event.type}</code>
            <bdi>{subjectOf(event)}</bdi>
            <small>
              {formatTime(event.timestamp)} · {event.from}
              {event.to && ` → ${event.to}`}
              {event.replay_of && ' · replayed'}
            </small>
          </div>
        ))}
      </div>
    </section>
  )
}
