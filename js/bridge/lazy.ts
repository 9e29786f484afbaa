/** What loads with the module, and not with the page. */

export { sendEarlyHello } from './early-hello'
export { createEngine } from './host'
