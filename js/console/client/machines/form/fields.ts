// Each kind's form. Labels and hints are the messages `fields.<name>`, or `fields.<kind>.<name>`.
import type { Kind } from '../kinds'

export interface Field {
  name: string
  /** `minutes` is stored as milliseconds; `lines` as an array; `confine` as `auto` or `off`. */
  type: 'text' | 'number' | 'minutes' | 'lines' | 'switch' | 'confine' | 'secret' | 'secretText' | 'env' | 'mounts'
  isRequired?: boolean
  /** An example, or the value that a blank field has. */
  placeholder?: string
  /** What a new machine starts with. */
  initial?: string | boolean
}

const text = (name: string, placeholder?: string): Field => ({ name, type: 'text', placeholder })
const number = (name: string, placeholder?: string): Field => ({ name, type: 'number', placeholder })
const minutes = (name: string, placeholder: string): Field => ({ name, type: 'minutes', placeholder })
const secret = (name: string): Field => ({ name, type: 'secret' })
const required = (field: Field): Field => ({ ...field, isRequired: true })

const NAME = required(text('name'))
const ACCESS = [number('authority'), text('note')]
const COMMANDS: Field[] = [text('shell'), { name: 'env', type: 'env' }]
const SHARED: Field[] = [
  { name: 'workspacePerConversation', type: 'switch', initial: false },
  { name: 'confine', type: 'confine', initial: true },
  { name: 'protectedPaths', type: 'lines' },
]
const ISOLATED = [
  minutes('idleMs', '10'),
  minutes('maxJobMs', '60'),
  minutes('expireAfterMs', '0'),
  number('maxRunning', '20'),
  number('maxSandboxes', '500'),
]

/** `basic` is shown at once, and `advanced` is folded away. */
export const FORMS: Record<Kind, { basic: Field[], advanced: Field[] }> = {
  local: {
    basic: [NAME, text('root', 'data/chatluna/workspace')],
    advanced: [...ACCESS, ...SHARED, ...COMMANDS],
  },
  ssh: {
    basic: [
      NAME,
      required(text('host', '192.168.1.20')),
      required(text('username')),
      secret('password'),
      text('privateKeyPath', '~/.ssh/id_ed25519'),
      required(text('root', '~/work')),
    ],
    advanced: [
      number('port', '22'),
      { name: 'privateKey', type: 'secretText' },
      secret('passphrase'),
      text('hostKey', 'SHA256:…'),
      ...ACCESS,
      ...SHARED,
      ...COMMANDS,
      text('runnerDir'),
    ],
  },
  docker: {
    basic: [
      NAME,
      required(text('image', 'python:3.12-slim')),
      text('host', 'unix:///var/run/docker.sock'),
      { name: 'network', type: 'switch', initial: false },
    ],
    advanced: [
      text('root', '/work'),
      { name: 'mounts', type: 'mounts' },
      ...ACCESS,
      number('memoryMb', '1024'),
      number('cpus', '1'),
      number('pids', '256'),
      text('user'),
      text('certPath'),
      ...ISOLATED,
      minutes('stopAfterMs', '60'),
      ...COMMANDS,
    ],
  },
  e2b: {
    basic: [
      NAME,
      required(secret('apiKey')),
      required({ ...text('template'), initial: 'base' }),
      { name: 'network', type: 'switch', initial: true },
    ],
    advanced: [
      text('root', '~/work'),
      ...ACCESS,
      text('proxy', 'socks5h://127.0.0.1:1080'),
      secret('proxyPassword'),
      text('domain'),
      text('apiUrl'),
      text('sandboxUrl'),
      ...ISOLATED,
      ...COMMANDS,
    ],
  },
}
