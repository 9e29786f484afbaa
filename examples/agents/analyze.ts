import type { ClipState, PaperclipClient } from 'paperclip-client'

const MAX_ATTEMPTS = 4

/** Runs the server's analyzer on a document, and resolves with the clip's last state. */
export async function analyze(
  client: PaperclipClient,
  document: File,
  options: Record<string, unknown>,
): Promise<ClipState> {
  const clip = client.startClip({
    model: 'analyzer',
    messages: [{ role: 'user', content: 'Analyze this document.' }],
    file_attachments: [document],
    meta: { title: document.name },
    options,
  })
  // The analyzer runs inside the server, so a restart of the server interrupts it. It costs nothing to repeat.
  for (let attempt = 1; attempt < MAX_ATTEMPTS; attempt++) {
    if ((await clip.done).error?.code !== 'CLIP_INTERRUPTED') break
    clip.retry()
  }
  return clip.done
}
