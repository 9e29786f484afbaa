import type { Agent, PaperclipClient, TraceStep } from 'paperclip-client'
import { NEWS_SESSION, type News } from './contract'

export const EVENTS = ['analysis_ready', 'analysis_failed', 'analysis_delayed'] as const

/** The news as the channel and the webhook are told it. */
export function eventOf(news: News): { event: (typeof EVENTS)[number]; payload: object } {
  switch (news.type) {
    case 'file_analysis_result':
      return { event: 'analysis_ready', payload: news.data }
    case 'error_report':
      return { event: 'analysis_failed', payload: { name: news.name, reason: news.message } }
    case 'session_state':
      return { event: 'analysis_delayed', payload: { name: news.name } }
  }
}

/** An event reaches only those who are listening, so the news is first stored in the session for those who are not. */
export async function announce(client: PaperclipClient, agent: Agent, news: News, trace?: TraceStep[]): Promise<void> {
  await client.publish(NEWS_SESSION, news, { trace })
  const { event, payload } = eventOf(news)
  await agent.emit(event, payload)
}
