const {
  ACCESS, COMMANDS, HOSTS, ISOLATED, NAME, UNDO, minutes, number, required, secret, text, toggle,
} = require('../form')

/** @type {import('../types').KindPage} */
module.exports = {
  icon: { path: 'M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9', color: '#2e94f0' },
  riskTone: 'warning',
  basic: [
    NAME,
    required(text('image', 'python:3.12-slim')),
    text('host', 'unix:///var/run/docker.sock'),
    toggle('network', false),
    HOSTS.names,
  ],
  advanced: [
    text('root', '/work'),
    { name: 'mounts', type: 'mounts' },
    HOSTS.ranges,
    ...ACCESS,
    number('memoryMb', 1024),
    { ...number('diskMb'), proposed: '2048' },
    number('cpus', 1),
    number('pids', 256),
    text('user'),
    text('runtime'),
    text('certPath'),
    text('registryUsername'),
    secret('registryPassword'),
    ...ISOLATED,
    minutes('stopAfterMs', 60),
    number('spares', 0),
    ...UNDO,
    ...COMMANDS,
  ],
}
