// Runs the contract and lifecycle suites against the real service, which bills for it. Never part of CI.
// It has up to 11 sandboxes at once, and removes them. Use a team that no bot is using.
const { contractSuite } = require('../../contract')
const { lifecycleSuite, rebuildSuite } = require('../../lifecycle')
const { adapterFor } = require('./adapter')

const {
  E2B_API_KEY: apiKey,
  E2B_TEMPLATE: template = 'base',
  E2B_DOMAIN: domain = 'e2b.app',
  E2B_API_URL: apiUrl = `https://api.${domain}`,
  E2B_SANDBOX_URL: sandboxUrl,
} = process.env

if (!apiKey) {
  console.error('Set E2B_API_KEY to run these tests against E2B. See docs/testing.md.')
  process.exit(1)
}

const config = { name: 'e2b', kind: 'e2b', apiKey, template, domain, apiUrl, sandboxUrl }
const isOurs = ({ metadata }) => metadata?.['chatluna-installation'] !== undefined

contractSuite(`an E2B machine at ${apiUrl}`, () => ({ config }))
lifecycleSuite(`E2B sandboxes at ${apiUrl}`, () => adapterFor({ config }, isOurs))
rebuildSuite(`Rebuilding E2B sandboxes at ${apiUrl}`, () => adapterFor({ config }, isOurs))
