import type { CacheStatus, Command, Event } from '../bridge/boundary'
import { Bridge } from '../bridge/bridge'
import { parseJson } from '../bridge/json'
import { errorOf, guarded, type PaperclipError } from '../error'
import { hasScope, storageName, type CacheStrategy, type ClientOptions } from '../options'
import { ChannelStore } from './channel'
import { ClipStore } from './clip-store'
import { eraseDatabases, eraseWebStorage } from './erase'
import { Emitter } from './observable'
import { Registry } from './registry'
import type { Store, StoreContext } from './store'
import { TabChannel, type TabMessage } from './tabs'

export interface RuntimeListener {
  loadWithModule(): Promise<void>
  onRunning(isRunning: boolean): void
  onCacheStatus(status: CacheStatus): void
  onKeyRestored(key: string, id: string | null): void
  onLoadFailure(error: PaperclipError): void
  /** The user that the client belongs to is signed in again. */
  onOwnerBack(): void
}

/** Connects one client's stores with its engine and with the other tabs. */
export class Runtime implements StoreContext {
  readonly bridge: Bridge
  readonly stores = new Registry<Store<unknown>>((id) => this.bridge.inform({ forget: id }))
  readonly strategy: CacheStrategy
  readonly clipsChanged = new Emitter()
  /** Everything is taken from the screen, after a logout or a change of user. */
  readonly forgotten = new Emitter()
  /** The client is in use again after that. */
  readonly resumed = new Emitter()
  /** Counts the times that `forgotten` was emitted. */
  generation = 0
  isDisconnected = false
  private isSuspended = false
  /** A logout came when no engine was running, so the next one has to be told. */
  private owesClear = false
  private readonly scopeTabs = new TabChannel(
    () => this.databaseName,
    (message) => this.takeTabMessage(message),
  )
  private readonly serverTabs = new TabChannel(
    () => storageName(this.options),
    (message) => this.takeTabMessage(message),
  )

  constructor(
    readonly options: ClientOptions,
    private readonly listener: RuntimeListener,
  ) {
    this.strategy = options.cacheStrategy ?? (hasScope(options) ? 'indexeddb' : 'memory')
    this.bridge = new Bridge(options, {
      handleEvent: (event) => this.handleEvent(event),
      handleContent: (id, readInto, isRestored) => this.openStore(id)?.takeRecords(readInto, isRestored),
      signingKeyOf: ({ channel, id }) => {
        const store = this.stores.get(channel)
        return store instanceof ChannelStore ? store.agent(id)?.signingKey : undefined
      },
      startupCommands: () => this.startupCommands(),
      loadWithModule: listener.loadWithModule,
      onRunning: listener.onRunning,
      onLoadFailure: (error) => {
        for (const store of this.stores.all()) if (store.link === 'open') store.fail(error, true)
        listener.onLoadFailure(error)
      },
    })
  }

  get databaseName(): string {
    return storageName(this.options, String(this.options.scope ?? ''))
  }

  private openStore(id: string): Store<unknown> | undefined {
    const store = this.stores.get(id)
    return store?.link === 'open' ? store : undefined
  }

  private openClip(id: string): ClipStore | undefined {
    const store = this.openStore(id)
    return store instanceof ClipStore ? store : undefined
  }

  private startupCommands(): { first: Command[]; last: Command[] } {
    const first: Command[] = [{ setDisconnected: this.isDisconnected }]
    if (this.owesClear) first.push('clear')
    this.owesClear = false
    return { first, last: this.strategy === 'indexeddb' ? ['activateCache'] : [] }
  }

  load(): void {
    // The module may take a while, and a logout elsewhere must be heard meanwhile.
    if (this.options.scope != null) [this.scopeTabs, this.serverTabs].forEach((tabs) => tabs.open())
    this.bridge.load()
  }

  noteUse(): void {
    this.load()
    if (this.isSuspended) this.resume()
  }

  noteStart(): void {
    // Only a start that is stored waits for `hello`.
    if (!this.bridge.engine && !this.isDisconnected && this.strategy === 'indexeddb') void this.bridge.sendEarlyHello()
  }

  /** Reads again what is still on screen. */
  private resume(): void {
    this.isSuspended = false
    queueMicrotask(() => {
      if (this.isSuspended) return
      for (const store of this.stores.all()) if (store.link === 'closed') store.onWatch()
      this.resumed.emit()
    })
  }

  /** The module is calling, so whatever calls it or the user's code waits for a microtask. */
  private handleEvent(event: Event): void {
    switch (event.type) {
      case 'changed':
        return this.takeChange(event)
      case 'reset':
        return this.openStore(event.id)?.dropContent(event.staysShown)
      case 'caughtUp':
        return this.openClip(event.id)?.showNewContent()
      case 'requestFetched':
        return this.openClip(event.id)?.takeRequest(parseJson(event.request))
      case 'dropped':
        return this.erase(this.stores.get(event.id), event.isRemoved)
      case 'settled':
        return this.bridge.settle(event.promise, event.outcome)
      case 'keyRestored':
        return queueMicrotask(() => this.listener.onKeyRestored(event.key, event.id))
      case 'cacheStatusChanged':
        return this.listener.onCacheStatus(event.status)
      case 'clipsChanged':
        return queueMicrotask(() => this.bridge.engine && this.clipsChanged.emit())
      case 'cacheWritten':
        return this.tell(this.scopeTabs, { cacheChanged: event.id })
      case 'removed':
        return this.tell(this.scopeTabs, { removed: event.id })
      case 'userKnown':
        return this.tell(this.serverTabs, { userSeen: event.user })
      case 'userChanged':
        return queueMicrotask(() => this.changeUser(event.user, event.isOwner))
    }
  }

  private takeChange({ id, fields, isRestored }: Extract<Event, { type: 'changed' }>): void {
    const store = this.openStore(id)
    store?.takeFields(fields, isRestored)
    // A bare server may name the clip otherwise.
    for (const field of fields)
      if (store && 'clipId' in field && field.clipId !== id) this.stores.add(field.clipId, store)
  }

  private tell(tabs: TabChannel, message: TabMessage): void {
    if (this.options.scope !== undefined) tabs.post(message)
  }

  private takeTabMessage(message: TabMessage): void {
    if (message === 'clear') this.logOut()
    // A tab with an earlier release says only that something has changed.
    else guarded(() => this.bridge.inform(typeof message === 'string' ? { cacheChanged: null } : message))
  }

  /** A clip's next use gets a new store. Sessions and channels keep theirs, and fill again. */
  private erase(store: Store<unknown> | undefined, isRemoved = false): void {
    if (store?.kind === 'clip') this.stores.delete(store)
    store?.erase(isRemoved)
  }

  private forget(stores: Store<unknown>[]): void {
    stores.forEach((store) => this.erase(store))
    this.generation++
    this.isSuspended = true
    this.forgotten.emit()
  }

  /** The engine has dropped the streams that it knows of. */
  private changeUser(user: string, isOwner: boolean): void {
    this.forget(this.stores.all().filter((store) => store.link === 'closed'))
    this.tell(this.serverTabs, { userSeen: user })
    if (isOwner) {
      this.resume()
      this.listener.onOwnerBack()
    }
    guarded(() => this.options.onUserChange?.(user))
  }

  private logOut(): void {
    this.bridge.dropQueue(errorOf('CLIP_CANCELLED', 'The client was cleared.', 'Sign in again.'))
    this.forget(this.stores.all())
    this.owesClear = !this.bridge.engine
    this.bridge.engine?.core.command('clear')
    eraseWebStorage(this.databaseName)
    queueMicrotask(() => guarded(() => this.options.onUserChange?.(null)))
  }

  async clear(allScopes: boolean): Promise<void> {
    // Every scope's name is the server's, with the scope before the closing bracket.
    const name = allScopes ? `${storageName(this.options).slice(0, -1)},` : this.databaseName
    this.logOut()
    if (this.options.scope === null && !allScopes) return
    if (allScopes) this.serverTabs.post('clear')
    else this.tell(this.scopeTabs, 'clear')
    eraseWebStorage(name)
    // This scope goes first, since a browser may be unable to list the others.
    if (this.options.scope !== null) await eraseDatabases(this.databaseName, false)
    if (allScopes) await eraseDatabases(name, true)
  }

  dispose(): void {
    this.bridge.close()
    this.stores.all().forEach((store) => store.close())
    this.scopeTabs.close()
    this.serverTabs.close()
  }
}
