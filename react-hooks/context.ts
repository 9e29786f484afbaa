import { createContext } from 'react'
import type { PaperclipClient } from '../js'

export const ClientContext = /* @__PURE__ */ createContext<PaperclipClient | undefined>(undefined)
export const ChannelContext = /* @__PURE__ */ createContext<string | undefined>(undefined)
