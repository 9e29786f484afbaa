/** What loads with the module, and not with the page. */

export { createEngine } from './host'
export { warmUpWhenIdle } from './warm-up'
