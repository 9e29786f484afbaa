import type { Command } from '../bridge/boundary'

/** A logout, or news for the other tabs' engines. */
export type TabMessage = 'clear' | Command

/** A channel to the other tabs. Where the browser has none, or refuses one, each tab is on its own. */
export class TabChannel {
  private channel: BroadcastChannel | undefined

  constructor(
    private readonly name: () => string,
    private readonly onMessage: (message: TabMessage) => void,
  ) {}

  open(): void {
    if (this.channel || typeof location === 'undefined') return
    try {
      this.channel = new BroadcastChannel(this.name())
    } catch {
      return
    }
    this.channel.onmessage = ({ data }: MessageEvent<TabMessage>) => this.onMessage(data)
    // Under jsdom this is Node's, which would keep the process alive.
    ;(this.channel as { unref?: () => void }).unref?.()
  }

  post(message: TabMessage): void {
    const wasOpen = !!this.channel
    this.open()
    this.channel?.postMessage(message)
    if (!wasOpen) this.close()
  }

  close(): void {
    this.channel?.close()
    this.channel = undefined
  }
}
