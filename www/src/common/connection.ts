import type { Connection } from 'paperclip-client'

export const isCutOff = (connection: Connection): boolean => connection === 'offline' || connection === 'reconnecting'
