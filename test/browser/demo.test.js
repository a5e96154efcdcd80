// `npm start`, used as its instructions say.
const assert = require('node:assert/strict')
const { spawn, spawnSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { EXAMPLES, LABEL } = require('../../scripts/demo/phrases')
const { ROOT } = require('../../scripts/lib/paths')
const { startOpenAi } = require('../support/openai-server')
const { until } = require('../support/service')
const { inChromium, openTab } = require('./support/browser')
const { EnvironmentPage } = require('./support/page')

const UNSET = { PORT: '', MODEL_URL: '', MODEL_KEY: '', MODEL_NAME: '' }

async function startDemo(t, env) {
  const child = spawn('npm', ['start'], { cwd: ROOT, env: { ...process.env, ...UNSET, ...env }, detached: true })
  const closed = once(child, 'close')
  let output = ''
  const ready = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => /Ctrl-C.*\n/.test(output += text) && resolve(true))
    }
  })
  // A terminal sends Ctrl-C to the whole process group.
  let interrupted
  const interrupt = () => interrupted ??= process.kill(-child.pid, 'SIGINT') && closed
  assert.ok(await Promise.race([ready, closed.then(() => false)]), output)
  t.after(interrupt)
  const [url, workspace, folder] = [/running at (\S+)/, /workspace is (.+)/, /deletes (.+)/].map((it) => it.exec(output)[1])
  return { url, workspace, folder, output, interrupt }
}

async function openChat(t, url) {
  const { tab } = await openTab(t)
  await tab.goto(`${url}/sandbox`)
  await tab.getByText('添加用户', { exact: true }).click()
  const replies = tab.locator('.chat-message').filter({ hasText: LABEL })

  async function say(text) {
    await tab.getByRole('textbox').fill(text)
    await tab.getByRole('textbox').press('Enter')
  }

  /** Gives the model's reply. `meanwhile` runs while it is awaited. */
  async function ask(text, meanwhile) {
    await say('clear')
    await replies.first().waitFor({ state: 'detached' })
    await say(text)
    await meanwhile?.()
    return replies.innerText()
  }

  const approve = async () => say(/machine\.approve \w+/.exec(await tab.getByText('machine.approve').first().innerText())[0])
  return { tab, ask, approve }
}

const isRunning = (pid) => !/^$|\) Z /.test(fs.existsSync(`/proc/${pid}`) ? fs.readFileSync(`/proc/${pid}/stat`, 'utf8') : '')

inChromium('demo', () => {
  test('every phrase works in a direct chat and in a group, and Ctrl-C leaves nothing behind', async (t) => {
    const { url, workspace, folder, output, interrupt } = await startDemo(t)
    const { tab, ask, approve } = await openChat(t, url)
    const contentOf = (name) => fs.readFileSync(path.join(workspace, name), 'utf8')
    assert.match(await ask('hello'), /write hello to notes\.txt/)

    const page = new EnvironmentPage(await tab.context().newPage(), url)
    await page.open()
    await page.press('指定审批人', page.tab)
    await page.choose('你的聊天账号', 'Alice')
    await page.submit()
    await page.tab.getByText('还没有聊天账号').waitFor({ state: 'detached' })
    await page.tab.close()

    const languages = [
      ['hello', 'goodbye', 'notes.txt', 'old.txt', 'outside.txt'],
      ['你好', '再见', '笔记.txt', '旧.txt', '外面.txt'],
    ]
    for (const [index, [first, second, name, newName, outsideName]] of languages.entries()) {
      if (index) await tab.getByText('群聊模式').click()
      const phrases = EXAMPLES.map((pair) => pair[index])
      for (const phrase of phrases) assert.ok(output.includes(phrase))
      const [write, writeOutside, read, list, edit, search, move, remove, run] = phrases
      await ask(write)
      await ask(writeOutside, approve)
      assert.equal(contentOf(`../${outsideName}`), first)
      assert.ok((await ask(read)).includes(first))
      assert.ok((await ask(list)).includes(name))
      await ask(edit)
      assert.ok((await ask(search)).includes(name))
      await ask(move)
      assert.equal(contentOf(newName), second)
      await ask(remove)
      assert.ok(!fs.existsSync(path.join(workspace, newName)))
      assert.match(await ask(run, approve), /Linux/)
    }

    const [, job, runner] = /pids (\d+) (\d+)/.exec(await ask('run sleep 300 & echo pids $! $PPID', approve))
    assert.ok(isRunning(job))
    await interrupt()
    await until(() => !isRunning(job) && !isRunning(runner), 'the job to end')
    assert.ok(!fs.existsSync(folder))
    await assert.rejects(fetch(url))
  })

  test('given an address, a key and a name, it talks to that model', async (t) => {
    const openAi = await startOpenAi(({ results: [result] }) =>
      (result ? `${LABEL} ${result}` : [['machine_write', { path: 'real.txt', content: 'from the API' }]]))
    t.after(openAi.close)
    const { baseUrl, apiKey, model } = openAi.config
    const { url, workspace, output } = await startDemo(t, {
      MODEL_URL: ` ${baseUrl}/chat/completions`, MODEL_KEY: apiKey, MODEL_NAME: model,
    })
    assert.ok(output.includes(`Its model is ${model}`) && !output.includes(apiKey))
    assert.match(await (await openChat(t, url)).ask('anything at all'), /Wrote 12 bytes/)
    assert.equal(fs.readFileSync(path.join(workspace, 'real.txt'), 'utf8'), 'from the API')
    assert.deepEqual(openAi.refusals, [])
  })

  test('a setting that is wrong or missing is named', () => {
    const cases = [
      [{ PORT: 'http' }, /PORT must be a number/],
      [{ MODEL_KEY: 'key' }, /also needs MODEL_URL and MODEL_NAME/],
      [{ MODEL_URL: 'model.invalid/v1', MODEL_KEY: 'key', MODEL_NAME: 'name' }, /MODEL_URL must be an http/],
    ]
    for (const [settings, message] of cases) {
      const env = { ...process.env, ...UNSET, ...settings }
      const { status, stderr } = spawnSync(process.execPath, ['scripts/demo'], { cwd: ROOT, env, encoding: 'utf8' })
      assert.equal(status, 1)
      assert.match(stderr, message)
    }
  })
})
