// The quick tests of everyday programs, for an account of everyday.js.
const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')

const IDENTITY = '[user]\nname = Test\nemail = test@example.com\n'

function quickProgramTests(account) {
  const { run, same, refused, write } = account

  test('~ is the account\'s home, and a write there is refused', async (t) => {
    write(t, { '.gitconfig': IDENTITY, 'bin/app': '#!/bin/sh\necho "$1ed from $HOME"\n' })
    await run('git init -q ~/src/shop; git -C ~/src/shop commit --allow-empty -m first', { unconfined: true })
    assert.equal(await same('git clone -q ~/src/shop; git -C shop log --format=%s'), 'first')
    assert.equal(await same('~/bin/app restart'), `restarted from ${account.home}`)
    await refused('echo x >~/report.txt', /unconfined: true/)
    await refused('git config --global user.name Other', /without --global/)
    await refused('mkdir ~/.tool', /put HOME="\$PRIVATE_HOME" before it/)
    assert.match(await run('HOME="$PRIVATE_HOME" sh -c "mkdir ~/.tool"'), /code 0/)
  })

  test('git heeds the account\'s ignore lists, attributes, line ends and includes', async (t) => {
    const add = `git init -q; printf 'a\\r\\n' | tee .env a.log a.txt a.bin >/dev/null; git add -A 2>/dev/null
      git ls-files --eol | awk '{ print $1, $NF }'`
    write(t, { '.config/git/ignore': '.env\n', '.config/git/attributes': '*.bin -text\n' })
    assert.equal(await same(add), 'i/crlf a.bin\ni/crlf a.log\ni/crlf a.txt')
    write(t, {
      '.gitconfig': '[include]\n\tpath = .gitconfig.local\n[includeIf "gitdir:~/work/"]\n'
        + '\tpath = "~/.config/git/work"\n',
      '.gitconfig.local': '[core] excludesFile = ~/.gitignore_global # mine\n[github]\ntoken = secret\n',
      '.gitignore_global': '*.log\n',
      '.config/git/work': '[core]\n\tautocrlf = input\n',
    })
    assert.equal(await same(add), 'i/lf .env\ni/crlf a.bin\ni/lf a.txt')
  })

  test('a filter whose command may hold a password refuses, and does not store the file unfiltered', async (t) => {
    write(t, { '.gitconfig': '[filter "crypt"]\nclean = sed s/a/secret/\n' })
    const result = await refused('git init -q; echo "f filter=crypt" >.gitattributes; echo a >f; git add f', /unconfined: true/)
    assert.doesNotMatch(result, /secret/)
  })

  test('Python has the account\'s packages and a Manager, in a short TMPDIR; make compiles', async (t) => {
    const site = await same('python3 -m site --user-site')
    write(t, { [`${path.relative(account.home, site)}/mine.py`]: 'answer = 42\n' })
    const script = 'import mine, multiprocessing as m; print(m.Manager().list([mine.answer])[0])'
    assert.equal(await same(`python3 -c '${script}'`), '42')
    assert.ok(Number(/stdout:\n(\d+)$/.exec(await run('printf %s "$TMPDIR" | wc -c'))[1]) <= 60)
    assert.equal(await same('echo \'int main(void) { return 7; }\' >a.c; make -s -j2 a; ./a || echo $?'), '7')
  })

  test('a program whose settings are hidden is refused them, and one without any makes its own', async (t) => {
    write(t, { '.config/app/settings': 'secret\n' })
    await refused('cat "${XDG_CONFIG_HOME:-~/.config}"/app/settings 2>&1 || cat ~/.config/app/settings', /unconfined/)
    assert.match(await run('cat "$XDG_CONFIG_HOME/app/settings"'), /Permission denied$/)
    assert.match(await run('mkdir "$XDG_CONFIG_HOME/new" "$XDG_CACHE_HOME/new"'), /code 0/)
  })

  test('a refusal is noticed behind a pipe that hides the exit code', async () => {
    assert.match(await run('touch ~/a 2>&1 | tail -1'), /^The command exited with code 0\.\n.*unconfined: true/)
  })
}

/** `prefix` gives what makes a command's messages come in that language. */
function refusalTests(account, language, prefix = () => '') {
  const { run, refused } = account

  test(`in ${language}, /tmp, a terminal and sudo each name their remedy`, async () => {
    const file = `/tmp/everyday-${process.pid}`
    const result = await refused(`${prefix()} touch ${file}; rm ${file}`, /Use "\$TMPDIR" in place of \/tmp/)
    assert.match(result, language === 'Chinese' ? /权限不够/ : /Permission denied/)
    const tmux = 'tmux -S "$PWD/socket" new -d true'
    for (const command of ['script -qec true /dev/null', 'python3 -c "import pty; pty.openpty()"', tmux]) {
      await refused(`${prefix()} ${command}`, /tty: true/)
    }
    await refused(`${prefix()} sudo -n -u nobody true`, /sudo and su do not work.*unconfined: true/)
  })

  test(`in ${language}, a refusal with another cause gets no hint`, async () => {
    for (const command of [
      'echo true >a.sh; "$PWD/a.sh"',
      'echo "cat: /x: Permission denied" >old.log; cat old.log',
      'echo "ERROR:  permission denied for table users" >&2; exit 1',
      ...account.isRoot ? [] : ['touch a; chmod 0 a; cat "$PWD/a"', 'mkdir -m 0 a; ls a; find a'],
    ]) {
      const result = await run(`${prefix()} ${command}`)
      assert.match(result, /permission denied|权限不够/i)
      assert.doesNotMatch(result, /confined/)
    }
  })
}

module.exports = { quickProgramTests, refusalTests }
