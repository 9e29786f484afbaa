/** What loads with the module, and not with the page. */

export { createList } from './lists/create-list'
export { warmUpWhenIdle } from './warm-up'
