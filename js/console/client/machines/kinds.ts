import type { MachineConfig } from '../../../..'

export type Kind = MachineConfig['kind']

export const KINDS: Kind[] = ['local', 'ssh', 'docker', 'e2b']

export function isIsolated(kind: Kind) {
  return kind === 'docker' || kind === 'e2b'
}

/** What tells a machine from others of its kind. */
export function addressOf(config: MachineConfig) {
  switch (config.kind) {
    case 'local': return config.root ?? 'data/chatluna/workspace'
    case 'ssh': return `${config.username}@${config.host}`
    case 'docker': return config.image
    case 'e2b': return config.template
  }
}
