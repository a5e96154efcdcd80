// Where a machine's credentials come from: a pasted kubeconfig, a file, or the service account of the bot's own pod.
/** @import { KubernetesConfig } from '../../../..' */
/** @import { Host } from '../types' */
/** @import { Context } from './kubeconfig' */
const net = require('node:net')
const path = require('node:path')
const { environmentError, isEnvironmentError } = require('../../../errors')
const { hostPath } = require('../input')
const { connectionOf, readText, referencesOf } = require('./connection')
const { isNamespace } = require('./fields')
const { selectContext, unusable } = require('./kubeconfig')

/** As in manifest.yaml. Never the bot's own: whoever makes pods in a namespace can read its Secrets. */
const DEFAULT_NAMESPACE = 'chatluna-sandboxes'

/** What Kubernetes gives each pod. */
const ownPod = { env: process.env, accountFolder: '/var/run/secrets/kubernetes.io/serviceaccount' }

/** @returns {Context} */
function ownContext() {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = ownPod.env
  if (!host) {
    const message = 'kubeconfig: give it or kubeconfigPath, since the bot does not run in a pod'
    throw environmentError('INVALID', message, { reason: 'kubernetes.no-kubeconfig' })
  }
  const server = `https://${net.isIPv6(host) ? `[${host}]` : host}:${port}`
  return { name: '', cluster: { server, 'certificate-authority': 'ca.crt' }, user: { tokenFile: 'token' } }
}

/**
 * @param {KubernetesConfig} config
 * @param {Host} host
 * @returns {{ context: Context, folder?: string }}
 */
function open({ kubeconfig, kubeconfigPath, context }, host) {
  if (kubeconfig) return { context: selectContext(kubeconfig, context) }
  if (!kubeconfigPath) return { context: ownContext(), folder: ownPod.accountFolder }
  const file = hostPath(kubeconfigPath, host)
  return { context: selectContext(readText(file), context), folder: path.dirname(file) }
}

/**
 * @param {KubernetesConfig} config With its secrets.
 * @param {Host} host
 */
function readSource(config, host) {
  try {
    const { context, folder } = open(config, host)
    const namespace = config.namespace ?? context.namespace ?? DEFAULT_NAMESPACE
    if (!isNamespace(namespace)) throw unusable('kubernetes.bad-name', 'the context\'s namespace is not a valid name')
    return { context: context.name, connection: { ...connectionOf(context, folder), namespace } }
  } catch (error) {
    if (isEnvironmentError(error)) error.field ??= config.kubeconfigPath ? 'kubeconfigPath' : 'kubeconfig'
    throw error
  }
}

/**
 * @param {KubernetesConfig} config
 * @param {Host} host
 */
function credentialPaths({ kubeconfigPath, context }, host) {
  const own = ownPod.env.KUBERNETES_SERVICE_HOST ? [ownPod.accountFolder] : []
  if (!kubeconfigPath) return own
  const file = hostPath(kubeconfigPath, host)
  try {
    const references = referencesOf(selectContext(readText(file), context))
    return [...own, file, ...references.map((name) => path.resolve(path.dirname(file), name))]
  } catch {
    // The machine's own calls say what is wrong with the file.
    return [...own, file]
  }
}

module.exports = { DEFAULT_NAMESPACE, credentialPaths, ownPod, readSource }
