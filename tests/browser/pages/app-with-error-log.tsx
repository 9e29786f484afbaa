// WebDriver reports no uncaught errors, so this page keeps its own, where they outlast a reload.
const log = (error) => (localStorage.errors = `${localStorage.errors ?? ''}${error}\n`)
addEventListener('error', ({ message }) => log(message))
addEventListener('unhandledrejection', ({ reason }) => log(reason))

void import('./app')
