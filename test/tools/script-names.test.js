const assert = require('node:assert/strict')
const { test } = require('node:test')
const { scriptNamesOf } = require('../../js/tools/previews/script-names')

const CASES = [
  ['bash deploy.sh prod', 'deploy.sh'],
  ['./x.py --all data.csv', 'x.py'],
  ['python3 -u -W ignore tools/a.py data.csv', 'tools/a.py'],
  ['/usr/bin/python3.12 "my tools/a b.py"', 'my tools/a b.py'],
  ['sh my\\ script', 'my script'],
  ['bash -euo pipefail \'部署.sh\'', '部署.sh'],
  ['node -r ./hook.js a.js', 'hook.js', 'a.js'],
  ['python -m tools.a', 'tools/a.py', 'tools/a/__main__.py'],
  ['A=1 sudo -u www timeout 5 ./run >log 2>&1 &', 'run'],
  ['uv run a.py; deno run -A b.ts', 'a.py', 'b.ts'],
  ['chmod +x a.sh && ./a.sh || . ./b', 'a.sh', 'b'],
  ['if source env.sh; then\n  bin/go\nfi', 'env.sh', 'bin/go'],
  ['(cd sub && sh a.sh)', 'sub/a.sh', 'a.sh'],
  ['bash -lc \'sh a.sh\'', 'a.sh'],
  ['echo "today: $(./a.sh)" `./b.sh`', 'a.sh', 'b.sh'],
  ['sh < a; cat b | bash -s x', 'a', 'b'],
  ['# don\'t\ncat <<EOF >note\nit\'s ./no.sh\nEOF\nbash "$PWD/a.sh"', 'a.sh'],
  ['bash <<\'E\'\n./a.sh\nE', 'a.sh'],
  ['powershell.exe -ExecutionPolicy Bypass -File .\\tools\\a.ps1', 'tools/a.ps1', '.toolsa.ps1'],
  ['df -h; cat a.sh; rm b.py; sudo systemctl restart x; echo "bash c.sh"; /usr/bin/env'],
  ['python3 -c "print(1)" a.py; node -e 1 b.js'],
]

for (const [command, ...paths] of CASES) {
  test(`the scripts of ${JSON.stringify(command)}`, () => {
    assert.deepEqual(scriptNamesOf({ command }), { paths, isPartial: false })
  })
}

test('a name starts at cwd, and a shell reads its standard input', () => {
  const { paths } = scriptNamesOf({ command: 'bash', cwd: 'sub/', stdin: 'sh a.sh /x; /b.sh' })
  assert.deepEqual(paths, ['sub/a.sh', '/b.sh'])
})

test('a script whose name cannot be told is admitted', () => {
  const commands = ['for f in *.sh; do bash "$f"; done', '"$DIR"/a.sh', 'cd "$D" && ./a', `${' '.repeat(70_000)}./a`]
  for (const command of commands) assert.ok(scriptNamesOf({ command }).isPartial, command.trim())
  assert.equal(scriptNamesOf({ command: 'cd "$DIR" && ls' }).isPartial, false)
})

test('a megabyte of any one piece is read to an end', () => {
  for (const piece of ['"', '\'', '\\', '"$(', '<<a\n', '#', 'sh -c ', 'cd a;./b;', 'sudo ', '/', './', '`']) {
    assert.ok(scriptNamesOf({ command: piece.repeat(1_000_000 / piece.length) }).isPartial)
  }
})
