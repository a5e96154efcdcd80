// Everyday programs, confined and unconfined, as root and as an ordinary user. `npm test` has only the quick ones.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { test } = require('node:test')
const { forEachAccount } = require('../../support/everyday')
const { quickProgramTests, refusalTests } = require('../../support/everyday-tests')
const { temporaryFolder } = require('../../support/service')

const CHROMIUM = 'chromium --headless --disable-background-networking --host-resolver-rules="MAP * ~NOTFOUND"'

/** A mirror on loopback. Below /private/ it wants a password. `filesAt` is given its address. */
async function startMirror(t, filesAt) {
  const server = http.createServer(({ url, headers }, response) => {
    const body = files[url.replace('/private', '')]
    const status = url.startsWith('/private/') && !headers.authorization ? 401 : body ? 200 : 404
    response.writeHead(status, { 'content-type': url.endsWith('/') ? 'text/html' : 'application/json' }).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  const host = `127.0.0.1:${server.address().port}`
  const files = filesAt(`http://${host}`)
  return host
}

const build = (script) => execFileSync('sh', ['-ec', script], { cwd: temporaryFolder() })

let locales
/** What makes a command's messages Chinese. */
function inChinese() {
  if (!locales) {
    fs.chmodSync(locales = temporaryFolder(), 0o755)
    execFileSync('localedef', ['-i', 'zh_CN', '-f', 'UTF-8', path.join(locales, 'zh_CN.UTF-8')])
  }
  return `export LOCPATH=${locales} LANG=zh_CN.UTF-8;`
}

forEachAccount(['root', 'tester'], (account) => {
  const { run, same, refused, write } = account

  quickProgramTests(account)
  refusalTests(account, 'English')
  refusalTests(account, 'Chinese', inChinese)

  test('pip and npm keep the account\'s mirrors', async (t) => {
    write(t, {
      '.pip/pip.conf': '# 镜像\n[global]\nindex-url = https://mirror.example/simple/\ntimeout = 5\n',
      '.config/pip/pip.conf': '[global]\n  timeout = 60\n  trusted-host =\n    a.example\n    b.example\n',
      '.npmrc': 'registry=https://mirror.example/\n@shop:registry=https://shop.example/\n//shop.example/:_authToken=secret\n',
    })
    assert.equal(await same('pip3 config list | grep -e index-url -e timeout -e trusted'), 'global.index-url=\'https://mirror.example/simple/\'\n'
    + 'global.timeout=\'60\'\nglobal.trusted-host=\'\\na.example\\nb.example\'')
    assert.equal(
      await same('npm config get registry @shop:registry'),
      'registry=https://mirror.example/\n@shop:registry=https://shop.example/',
    )
  })

  test('pip installs from the account\'s mirror into a venv, and is refused elsewhere', async (t) => {
    const wheel = build(`mkdir shop-1.dist-info; echo 'price = 42' >shop.py; cd shop-1.dist-info; touch RECORD
      printf 'Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n' >METADATA
      printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >WHEEL
      cd ..; /usr/bin/python3 -m zipfile -c a.zip shop*; cat a.zip`)
    const name = '/shop-1-py3-none-any.whl'
    const host = await startMirror(t, () => ({ '/simple/shop/': `<a href="${name}">shop</a>`, [name]: wheel }))
    const settings = (url) => ({ '.pip/pip.conf': `[global]\nindex-url = ${url}\ndisable-pip-version-check = 1\n` })
    write(t, settings(`http://${host}/simple/`))
    const install = 'python3 -m venv v; v/bin/pip install -q shop'
    assert.equal(await same(`${install}; v/bin/python -c "import shop; print(shop.price)"`), '42')
    await refused('pip3 install --user --break-system-packages shop', /a venv in the workspace/)
    const intoPrivateHome = 'HOME="$PRIVATE_HOME" pip3 install -q --user --break-system-packages shop'
    assert.match(await run(`${intoPrivateHome}; python3 -c "import shop; print(shop.price)"`), /stdout:\n42/)
    write(t, settings(`http://me:secret@${host}/private/simple/`))
    assert.doesNotMatch(await refused('pip3 download shop', /keys and passwords.*unconfined: true/), /secret/)
  })

  test('npm installs from the account\'s mirror, and is refused a global install and a token', async (t) => {
    const tarball = build(`mkdir package; echo '{"name":"shop","version":"1.0.0"}' >package/package.json
      echo 'module.exports = 42' >package/index.js; tar -cz package`)
    const host = await startMirror(t, (address) => ({
      '/shop.tgz': tarball,
      '/shop': JSON.stringify({
        'name': 'shop',
        'dist-tags': { latest: '1.0.0' },
        'versions': { '1.0.0': { name: 'shop', version: '1.0.0', dist: { tarball: `${address}/shop.tgz` } } },
      }),
    }))
    const quiet = 'audit=false\nupdate-notifier=false\nprefix=~/.npm-global\n'
    write(t, { '.npmrc': `${quiet}registry=http://${host}/\n` })
    assert.equal(await same('npm init -y >/dev/null; npm install -s shop; node -p "require(\'shop\')"'), '42')
    await refused('npm install -g shop', /unconfined: true/)
    write(t, { '.npmrc': `${quiet}registry=http://${host}/private/\n//${host}/private/:_authToken=secret\n` })
    await refused('npm view shop', /keys and passwords/)
  })

  test('Java compiles and runs with the account\'s home, and is told where temporary files go', async () => {
    const compile = (body) => `echo 'class A { public static void main(String[] a) throws Exception {
      ${body}; } }' >A.java; javac A.java`
    const printHome = compile('System.out.println(System.getProperty("user.home"))')
    assert.equal(await same(`${printHome}; java A 2>&1`), account.home)
    const temporary = compile('java.io.File.createTempFile("abc", null).delete()')
    await refused(`${temporary}; java A`, /-Djava\.io\.tmpdir="\$TMPDIR"/)
    await same(`${temporary}; java -Djava.io.tmpdir="\${TMPDIR:-/tmp}" A`)
  })

  test('Maven fetches from the account\'s mirror', async (t) => {
    const id = '<groupId>g</groupId><artifactId>parent</artifactId><version>1</version>'
    const pom = (rest) => `<project><modelVersion>4.0.0</modelVersion>${rest}<packaging>pom</packaging></project>`
    const host = await startMirror(t, () => ({ '/g/parent/1/parent-1.pom': pom(id) }))
    write(t, {
      '.m2/settings.xml': `<?xml version="1.0"?><settings><!-- 镜像 -->
        <servers><server><id>a</id><password>secret</password></server></servers>
        <mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>http://${host}/</url></mirror>
        </mirrors></settings>`,
    })
    const command = `echo '${pom(`<parent>${id}</parent><artifactId>a</artifactId>`)}' >pom.xml
      mvn -B validate >log 2>&1 || cat log`
    assert.equal(await same(`${command}; grep -o -e 'Downloaded from m' -e SUCCESS log`), 'Downloaded from m\nSUCCESS')
  })

  for (const [kind, extra] of [['plain', ''], ['commented', '# mine\n']]) {
    test(`cargo, with ${kind} settings for it and for git`, async (t) => {
      write(t, {
        '.gitconfig': `${extra}[user]\nname = Test\n[init]\ndefaultBranch = trunk\n`,
        '.cargo/config.toml': `${extra}[source.crates-io]\nreplace-with = 'mine'
          [source.mine]\ndirectory = '${account.home}/crates'\n`,
        'crates/shop/Cargo.toml': '[package]\nname = "shop"\nversion = "1.0.0"\n',
        'crates/shop/src/lib.rs': 'pub const PRICE: i32 = 42;\n',
        'crates/shop/.cargo-checksum.json': '{"files":{}}',
      })
      const command = `cargo new -q a; cd a; echo 'shop = "1"' >>Cargo.toml; echo 'fn main() {}' >build.rs
        echo 'fn main() { println!("{}", shop::PRICE) }' >src/main.rs
        cargo run -q --offline; git branch --show-current`
      if (extra) {
        // Below the home folder, cargo comes upon the account's own file.
        await refused(command, /unconfined: true/)
        await refused('cd /; cargo new -q "$OLDPWD/a"', /HOME="\$PRIVATE_HOME"/)
        await same(`cd /; HOME=\${PRIVATE_HOME:-~} cargo new -q "$OLDPWD/a"
          cargo build --offline --manifest-path "$OLDPWD"/a/*.toml`)
      } else {
        assert.equal(await same(command), '42\ntrunk')
        await refused(`${command}; cargo install -q --offline --debug --path .`, /unconfined: true/)
      }
    })
  }

  test('a git that predates GIT_CONFIG_GLOBAL reads plain settings, and is refused others', async (t) => {
    // The cache that it comes from is closed to the account.
    const copy = account.sshd.makeFolder('old-git')
    const libraries = execFileSync('ldd', [process.env.TEST_OLD_GIT], { encoding: 'utf8' }).match(/\S+\/prefix\/\S+/g)
    for (const file of [process.env.TEST_OLD_GIT, ...libraries]) fs.copyFileSync(file, `${copy}/${path.basename(file)}`)
    const command = `export LD_LIBRARY_PATH=${copy} PATH=${copy}:$PATH GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1
      git init -q --template=; touch .env a; git add -A; git ls-files; git --version`
    write(t, { '.gitconfig': '[user]\nname = Test\n[credential]\nhelper = store\n', '.config/git/ignore': '.env\n' })
    assert.match(await same(command), /^a\ngit version 2\.30/)
    write(t, { '.gitconfig': '[github]\ntoken = secret\n' })
    await refused(command, /HOME="\$PRIVATE_HOME".*unconfined: true/)
    assert.match(await run(`export HOME="$PRIVATE_HOME"; ${command}`), /code 0\..*git version 2\.30/s)
  })

  test('ffmpeg draws text in the font that the account has installed and chosen', async (t) => {
    const draw = `ffmpeg -v error -f lavfi -i color=white:s=64x64:d=0.2 -vf drawtext=text=Ag:font=Mine a.mp4
      ffmpeg -v error -i a.mp4 -f md5 -`
    const plain = await same(draw)
    write(t, {
      '.local/share/fonts/a.ttf': fs.readFileSync('/usr/share/fonts/truetype/dejavu/DejaVuSerif-Bold.ttf'),
      '.config/fontconfig/fonts.conf': `<fontconfig><match target="scan"><test name="file" compare="contains">
        <string>/fonts/a.ttf</string></test><edit name="family"><string>Mine</string></edit></match></fontconfig>`,
    })
    assert.notEqual(await same(draw), plain)
  })

  test('headless Chromium prints a page', async () => {
    const page = 'echo "<script>document.write(6 * 7)</script>" >a.html'
    const print = `${page}; ${CHROMIUM} --no-sandbox --print-to-pdf=a.pdf a.html >log 2>&1; head -c 4 a.pdf`
    assert.equal(await same(print), '%PDF')
    // By now the account has a profile of its own.
    assert.match(await same(`${page}; ${CHROMIUM} --no-sandbox --dump-dom a.html 2>log`), />42\s*</)
    if (!account.isRoot) assert.match(await run(`${page}; ${CHROMIUM} --dump-dom a.html`), /Give it --no-sandbox/)
  })
})
