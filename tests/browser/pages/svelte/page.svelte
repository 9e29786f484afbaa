<script>
  import { setPaperclip, useClips, useClipState, usePaperclipEffect, usePaperclipState, usePaperclipStream } from 'paperclip-client/svelte'
  import { toStore } from 'svelte/store'

  const config = $state(JSON.parse(new URLSearchParams(location.search).get('config')))
  setPaperclip({ client: app.client, channel: toStore(() => config.channel) })

  const { state: clip, ...actions } = useClipState(
    toStore(() => {
      const { key, clipId, label = 'first' } = config
      return { key, clipId, onComplete: ({ text }) => app.calls.push(`${label}: ${text}`) }
    }),
  )
  const session = usePaperclipStream(toStore(() => config.session))
  const clips = useClips(toStore(() => ({ from: config.from, tag: config.tag })))
  const agent = usePaperclipState(toStore(() => config.agent ?? 'ocr'))
  usePaperclipEffect('ocr', 'page_read', (payload) => app.calls.push(payload))

  Object.assign(app, actions, { configure: (changes) => Object.assign(config, changes) })
  $effect(() => void (app.state = $clip))
  $effect(() => agent.subscribe(() => app.agentUpdates++))
</script>

<p id="clip">{$clip.status} {$clip.text}</p>
<p id="session">{String($session.data)} {$session.connection}</p>
<p id="list">{$clips.map(({ status }) => status)} {String($clips.connection)}</p>
<p id="agent">{$agent.state} {$agent.connection}</p>
