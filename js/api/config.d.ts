// The settings of each kind of machine.

interface CommonConfig {
  /** Letters of any script, digits, `-` and `_`. */
  name: string
  /** The workspace: data/chatluna/workspace (local), /work (docker), /sandbox/work (kubernetes), ~/work (e2b). */
  root?: string
  /** The authority that `machine:<name>` needs. */
  authority?: number
  /** Shown to the model. */
  note?: string
  /** Default: bash, else sh; PowerShell on Windows. */
  shell?: string
  /**
   * Up to 256. A value may be a password, so little is expanded. Where a name ends in PATH, HOME, DIR, DIRS, ROOT,
   * FILE, CONFIG or PREFIX, a leading `~`, `$NAME`, `${NAME}` and `%NAME%` are. Any other value can use only its own
   * name, as in `$CFLAGS -g`, and `$HOME/` at its start.
   */
  env?: Record<string, string>
  /**
   * For text files that are not UTF-8 and have no BOM: gb18030, big5, shift_jis, euc-jp, euc-kr, windows-874,
   * windows-1250 to windows-1258, iso-8859-2, iso-8859-15 or koi8-r. Other spellings, such as GBK, are taken.
   */
  legacyEncoding?: string // gb18030; on Windows, the system's code page
  /** Whether calls can record their changes. The model's tools then always do. */
  undo?: boolean // true
  /** For all that is held on one target. The oldest change sets go first. */
  undoMaxMb?: number // 2048
  undoDays?: number // 7
}

interface SharedConfig extends CommonConfig {
  /** Each conversation gets its own folder under `root`. */
  workspacePerConversation?: boolean
  confine?: 'auto' | 'off'
  /**
   * Up to 256 paths and patterns. A relative path starts at the workspace, and a pattern of one name, such as `*.pem`,
   * matches at any depth on the machine. `*`, `?`, `[a-z]` and `[!a-z]` stay within a name, and `**` spans folders. The
   * case of ASCII letters is ignored. Braces, `!` and variables are refused.
   */
  protectedPaths?: string[]
}

interface IsolatedConfig extends CommonConfig {
  idleMs?: number // 600 000
  maxJobMs?: number // 3 600 000
  expireAfterMs?: number // 0: never
  maxRunning?: number // 20
  maxSandboxes?: number // 500
  /** Whether a sandbox can reach the internet. Default: false for containers, true for e2b. */
  network?: boolean
  /** The zone of commands, such as `Asia/Shanghai`. Default: the bot's. `TZ` in `env` overrides it. */
  timeZone?: string
}

/** A sandbox that is a container. */
export interface ContainerConfig extends IsolatedConfig {
  /** With `network` off: `host` or `*.host`, perhaps with `:port`; otherwise ports 80 and 443. */
  allowHosts?: string[]
  /** Private ranges that those names may resolve to, as CIDR. */
  allowAddresses?: string[]
}

export interface LocalConfig extends SharedConfig { kind: 'local' }

export interface SshConfig extends SharedConfig {
  kind: 'ssh'
  host: string
  port?: number
  username: string
  root: string
  /** On the bot's host. `~` is the bot's home, and a relative path starts at Koishi's folder. */
  privateKeyPath?: string
  privateKey?: string // secret
  passphrase?: string // secret
  password?: string // secret
  /** `SHA256:…`, as ssh-keygen prints it. */
  hostKey?: string
  runnerDir?: string
  /** The name of a saved SSH machine to jump through. */
  via?: string
}

export interface DockerConfig extends ContainerConfig {
  kind: 'docker'
  image: string
  /** As DOCKER_HOST: unix://, tcp:// or npipe://. */
  host?: string
  /** The folder with ca.pem, cert.pem and key.pem. */
  certPath?: string
  /** `source` is a path on the daemon's host, or a volume's name. All conversations share it. */
  mounts?: { source: string, target: string, writable?: boolean }[]
  user?: string
  memoryMb?: number // 1024
  cpus?: number // 1
  pids?: number // 256
  /** A soft limit on what each sandbox stores. An edit applies to existing sandboxes too. */
  diskMb?: number
  /** One of the engine's runtimes, such as `runsc`. */
  runtime?: string
  /** For pulling `image`. */
  registryUsername?: string
  registryPassword?: string // secret
  stopAfterMs?: number // 3 600 000
  /** Sandboxes that are started ahead for new conversations. They count in `maxRunning`. */
  spares?: number // 0
}

export interface KubernetesConfig extends ContainerConfig {
  kind: 'kubernetes'
  image: string
  /** Its text, which may name no file. With neither this nor the path, the service account of the bot's own pod. */
  kubeconfig?: string // secret
  /** A file on the bot's host. It and the files that it names are protected paths. */
  kubeconfigPath?: string
  /** Default: the kubeconfig's current context, or its only one. */
  context?: string
  /** Default: the context's, or else chatluna-sandboxes. */
  namespace?: string
  /** Of the nodes that run the sandboxes: x64, arm64 or arm. */
  arch?: string // x64
  storageClass?: string
  /** `uid` or `uid:gid`, as numbers. */
  user?: string // 1000
  memoryMb?: number // 1024
  cpus?: number // 1
  /** The size of each sandbox's volume, and a soft limit on what it stores there. */
  diskMb?: number // 2048
  /** A RuntimeClass. */
  runtime?: string
  /** The name of a Secret in the namespace, for pulling `image`. */
  pullSecret?: string
  /** Sandboxes that are started ahead for new conversations. They count in `maxRunning`. */
  spares?: number // 0
  /** Where the credentials led at the last save, which sets it. A given value is ignored. */
  readonly cluster?: { server: string, namespace: string }
}

export interface E2bConfig extends IsolatedConfig {
  kind: 'e2b'
  apiKey?: string // secret; needed on the first save
  template: string
  /** For a self-hosted service. Its certificate is checked against Node's roots and NODE_EXTRA_CA_CERTS. */
  domain?: string // e2b.app
  /** Default: `https://api.<domain>`. The API key goes only there, and unencrypted if it is http://. */
  apiUrl?: string
  /** One address for every sandbox. Without it, a self-hosted one is at `https://49983-<id>.<domain>`. */
  sandboxUrl?: string
  /** An http://, https://, socks5:// or socks5h:// address. With socks5:// the bot's host resolves names. */
  proxy?: string
  proxyPassword?: string // secret
}

export type MachineConfig = LocalConfig | SshConfig | DockerConfig | KubernetesConfig | E2bConfig

// Without this, a declaration file exports every name.
export {}
