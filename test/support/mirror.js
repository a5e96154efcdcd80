// One small package each for pip, npm, apt and git, served by HTTP and HTTPS. Use it in `enterOwnNetwork`.
const { execFileSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const https = require('node:https')
const path = require('node:path')
const { makeCertificate } = require('./certificate')
const { temporaryFolder } = require('./service')

const NAMES = ['pip', 'files', 'npm', 'apt', 'git'].map((name) => `${name}.example.com`)
const INFO = 'build/wheel/greet-1.0.dist-info'
const WHEEL = 'greet-1.0-py3-none-any.whl'
const NPM_VERSION = { name: 'greet', version: '1.0.0' }
const CONTROL = 'Package: greet\nVersion: 1.0\nArchitecture: all\nMaintainer: Test\nDescription: Greets\n'

const FILES = {
  'build/wheel/greet.py': 'print("hello from pip")\n',
  [`${INFO}/METADATA`]: 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n',
  [`${INFO}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  [`${INFO}/RECORD`]: '',
  // As in real indexes, the files are on another host.
  'pip.example.com/simple/greet/index.html': `<!DOCTYPE html><a href="https://files.example.com/${WHEEL}">${WHEEL}</a>`,
  'build/package/package.json': JSON.stringify(NPM_VERSION),
  'build/package/index.js': 'console.log("hello from npm")\n',
  'npm.example.com/greet': JSON.stringify({
    'name': 'greet',
    'dist-tags': { latest: '1.0.0' },
    'versions': { '1.0.0': { ...NPM_VERSION, dist: { tarball: 'https://npm.example.com/greet.tgz' } } },
  }),
  'build/deb/DEBIAN/control': CONTROL,
  'build/deb/greeting': 'hello from apt\n',
  'apt.example.com/Packages': `${CONTROL}Filename: greet.deb\n`,
  'build/repository/greeting': 'hello from git\n',
  'files.example.com/greeting': 'hello from curl\n',
}

const PACK = `
(cd build/wheel && python3 -m zipfile -c ../../files.example.com/${WHEEL} *)
tar -czf npm.example.com/greet.tgz -C build package
chmod 755 build/deb/DEBIAN
dpkg-deb --build build/deb apt.example.com/greet.deb
cd apt.example.com
printf 'Size: %s\\nSHA256: %s\\n' $(wc -c < greet.deb) $(sha256sum < greet.deb | cut -c-64) >> Packages
cd ../build/repository
git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Greet
git clone -q --bare . ../../git.example.com/greet.git
git -C ../../git.example.com/greet.git update-server-info`

/** Gives the `names` that must lead to loopback, the `certificate`'s file, and `stop`. */
async function startMirror() {
  const folder = temporaryFolder()
  for (const [name, content] of Object.entries(FILES)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true })
    fs.writeFileSync(path.join(folder, name), content)
  }
  execFileSync('sh', ['-ec', PACK], { cwd: folder, env: { PATH: '/usr/bin:/bin' }, stdio: 'pipe' })

  function serve({ url, headers: { host } }, response) {
    const file = path.join(folder, host, new URL(url, 'http://any').pathname.replace(/\/$/, '/index.html'))
    const type = file.endsWith('.html') ? 'text/html' : 'application/octet-stream'
    fs.readFile(file, (error, bytes) => response.writeHead(error ? 404 : 200, { 'content-type': type }).end(bytes))
  }
  const { file, tls } = makeCertificate(NAMES.map((name) => `DNS:${name}`).join(','))
  const servers = Object.entries({ 80: http.createServer(serve), 443: https.createServer(tls, serve) })
    .map(([port, server]) => server.listen(Number(port), '127.0.0.1'))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  const stop = () => servers.forEach((server) => server.close().closeAllConnections())
  return { names: NAMES, certificate: file, stop }
}

module.exports = { startMirror }
