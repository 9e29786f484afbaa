// What the example does is the same under every bundler, so these share one build with the default one.
import { beforeAll, describe } from 'vitest'
import { bundlerCases } from './bundler.cases'
import { loginCases } from './login.cases'
import { offlineCases } from './offline.cases'
import { reportCases } from './report.cases'
import { setUpExample } from './rig'
import { timeLimitCases } from './time-limit.cases'

const app = setUpExample()
beforeAll(() => app.serve('build', '--turbopack'))

describe('next build --turbopack', () => bundlerCases(app))
describe('reports', () => reportCases(app))
describe('logins', () => loginCases(app))
describe('offline', () => offlineCases(app))
describe('a serverless worker', () => timeLimitCases(app))
