<script lang="ts">
  import { setPaperclip, useClipState } from 'paperclip-client/svelte'
  import { client, clientSteps, viewOf } from './client'
  import { requestOf } from './request'
  import { exposeSteps, job } from './steps'

  const noteRender = exposeSteps(clientSteps)
  setPaperclip({ client })
  const { state: clip, startClip } = useClipState()
  $effect(() => noteRender(viewOf($clip, () => startClip(requestOf(job)))))
</script>

<div id="text" hidden>{$clip.text}</div>
