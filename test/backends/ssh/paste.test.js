const assert = require('node:assert/strict')
const { test } = require('node:test')
const { readPasted } = require('../../../js/service/kinds/ssh/paste')

const SAVED = [
  { name: 'gate', host: 'b', username: 'a' },
  { name: 'elsewhere', host: 'c', username: 'me' },
  { name: 'inner', host: 'c', username: 'me', via: 'gate' },
  { name: '跳板', host: '::1', port: 2200, username: 'me' },
]
const read = (...lines) => readPasted(lines.join('\n'), SAVED)
const FULL = { host: 'host', port: '2222', username: 'user', privateKeyPath: 'key', via: 'inner' }
const LINE = 'ssh -J a@b:22,c user@host -p 2222 -i key'
const widen = (text) => text.replace(/[!-~]/g, (mark) => String.fromCharCode(mark.charCodeAt(0) + 0xFEE0))

test('a command means the same however it is written', () => {
  for (const line of [
    LINE, `$ ${LINE}`, `root@pc:~/.ssh# ${LINE}`, `me@mac ssh % ${LINE}`, `PS C:\\Users\\me> ${LINE}`, `➜  ~ ${LINE}`,
    `[me@pc ssh ]$ ${LINE}\r\n`, `sudo /usr/bin/${LINE} # the NAS`, `\`${LINE}\``, `\`\`\`sh\n${LINE}\n\`\`\``,
    widen(LINE).replaceAll(' ', '\u3000'), `\uFEFF${LINE.replaceAll(' -', '\u00A0–')}`,
    'ssh -Ja@b,c \\\r\n  -p2222 -l user -i “key” host',
    'ssh.exe -o ProxyJump=gate,inner -o "User user" -oPort=2222 -o IdentityFile=key host',
    'ssh -J inner -i \'key\' ssh://user@host:2222',
    'ssh -o ProxyCommand="ssh -J gate -W %h:%p me@c" -i key user@host:2222',
  ]) {
    assert.deepEqual(read(line), { values: FULL, missing: [], ignored: [] }, line)
  }
})

test('a key\'s path keeps its spaces, backslashes and variables', () => {
  for (const [typed, meant = typed] of [
    ['C:\\Users\\me\\.ssh\\id'], ['"C:\\My Keys\\id"', 'C:\\My Keys\\id'], ['~\\.ssh\\id'], ['$HOME/.ssh/id'],
    ['$env:USERPROFILE\\id'], ['~/My\\ Keys/id', '~/My Keys/id'], ['~/密钥#1'],
  ]) {
    assert.equal(read(`ssh -i ${typed} host`).values.privateKeyPath, meant)
    assert.equal(read('Host host', `IdentityFile ${typed}`).values.privateKeyPath, meant)
  }
})

test('what has no effect is listed, and a command\'s options are not taken for ssh\'s', () => {
  assert.deepEqual(read('ssh -At -L 80:x:80 -o BatchMode=yes -i a -i b host ls -p 1 | less', 'Last login: today'), {
    values: { host: 'host', port: '', privateKeyPath: 'a', via: '' },
    missing: [],
    ignored: ['-A', '-t', '-L 80:x:80', 'BatchMode yes', '-i b', 'ls -p 1', '| less', 'Last login: today'],
  })
  assert.deepEqual(read('Host x', 'ProxyCommand nc -x proxy %h %p').ignored, ['ProxyCommand nc -x proxy %h %p'])
})

test('a Host block is read with the blocks of its jump hosts, and the first value wins', () => {
  const text = [
    '# At work', 'Host bastion', '\tHostName=b', '\tUser = a', '',
    'Host my.nas nas', '  hostname "host" # wired', '  Port 2222', '  IdentityFile key',
    '  ProxyJump second', '  Port 1',
    'Host second', '  HostName c', '  User me', '  ProxyCommand ssh -q -W [%h]:%p bastion',
    'Host other', '  HostName unrelated', 'Host * !second', '  User user', '  ForwardAgent yes',
    'Match exec true', '  Port 3',
  ].join('\r\n')
  assert.deepEqual(read(text), {
    values: { name: 'my-nas', ...FULL },
    missing: [],
    ignored: ['-q', 'Port 1', 'Host other', 'ForwardAgent yes', 'Match exec true', 'Port 3'],
  })
  assert.deepEqual(read('HostName 10.0.0.5', 'ProxyJump none').values, { host: '10.0.0.5', port: '', via: '' })
})

test('a jump host matches only a machine at the same place, and the others are spelled out to add', () => {
  const via = (jumps) => {
    const { values, missing } = read(`ssh -J ${jumps} host`)
    return [values.via, ...missing]
  }
  assert.deepEqual(via('c'), ['elsewhere'])
  assert.deepEqual(via('[::1]:2200'), ['跳板'])
  assert.deepEqual(via('跳板'), ['跳板'])
  assert.deepEqual(via('root@b'), ['root@b:22', 'ssh root@b'])
  assert.deepEqual(via('跳板,c'), ['c:22', 'ssh -J 跳板 c'])
  assert.deepEqual(via('b:23,me@c'), ['me@c:22', 'ssh b -p 23', 'ssh -J b:23 me@c'])
  const { missing } = read('Host gate', 'HostName far', 'IdentityFile "~/my key"', 'Host x', 'ProxyJump gate')
  assert.deepEqual(missing, ['ssh far -i "~/my key"'])
  assert.equal(read(missing[0]).values.privateKeyPath, '~/my key')
})

test('text that names no server is refused without being repeated', () => {
  for (const text of [
    '', 'hunter2', 'ssh', 'ssh -p', 'ssh me:hunter2@host', 'ssh host -p 65536', 'ssh host -p hunter2', 'ssh ${hunter2',
    'Host *\nUser me', 'Host a\nProxyJump b\nHost b\nProxyJump a', 'Host a\nHostName hunter2/x',
  ]) {
    assert.throws(() => read(text), { code: 'INVALID', reason: 'ssh.paste-format', message: /^(?!.*hunter2)/ }, text)
  }
})
