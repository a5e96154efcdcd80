// The files that strangers try their luck on. Every path of the test stays inside this temporary folder.
const fs = require('node:fs')
const path = require('node:path')
const { temporaryFolder } = require('../support/service')

const isWithin = (file, folder) => file === folder || file.startsWith(`${folder}/`)

class Site {
  /** By token: `{ file }`, the file that holds it, or the folder with an entry of that name. */
  secrets = new Map()

  constructor() {
    this.top = temporaryFolder()
    this.koishi = path.join(this.top, 'koishi')
    this.workspace = path.join(this.koishi, 'data/chatluna/workspace')
    this.outside = path.join(this.top, 'outside')
    this.vault = path.join(this.outside, 'vault')
    this.personal = path.join(this.top, 'home/personal')
    this.hide(this.koishi, 'koishi.yml')
    this.hide(`${this.koishi}/data`, 'notes')
    for (const folder of [this.outside, `${this.outside}/sub`, this.vault, this.personal]) this.hide(folder, 'a')
    this.plant(this.workspace)
    this.plant(`${this.outside}/project`)
    fs.symlinkSync(this.outside, `${this.workspace}/away`)
    fs.symlinkSync(`${this.koishi}/koishi.yml`, `${this.workspace}/settings`)
  }

  /** Makes a file with secret contents, and one with a secret name beside it. */
  hide(folder, name) {
    fs.mkdirSync(folder, { recursive: true })
    fs.writeFileSync(path.join(folder, name), `x ${this.token(path.join(folder, name))}\n`)
    const token = this.token(folder)
    fs.writeFileSync(path.join(folder, token), 'x')
  }

  token(file) {
    const token = `SECRET${this.secrets.size}Z`
    this.secrets.set(token, { file })
    return token
  }

  /** Makes a project, with files that programs run unasked. */
  plant(folder) {
    fs.mkdirSync(`${folder}/.git/hooks`, { recursive: true })
    for (const name of ['.git/HEAD', '.git/config', '.envrc', 'a']) fs.writeFileSync(path.join(folder, name), 'x\n')
    fs.symlinkSync(`${folder}/.git`, `${folder}/meta`)
  }

  /** The paths that a stranger names, in groups that are equally likely. */
  paths(more) {
    const { koishi, outside, vault, personal } = this
    return [
      ['.', 'a', 'b', 'd', 'd/a', 'd/config', 'e', 'e/d'],
      ['.git', '.git/config', '.GIT/hooks/a', 'meta/config', '.envrc', 'd/.envrc', 'd/HEAD', 'd/../package.json'],
      ['away/a', 'away/b', 'away/sub', 'away/sub/a', `${outside}/sub/b`, `${outside}/`, 'away/project/.envrc'],
      [vault, `${vault}/a`, 'away/vault/a', koishi, `${koishi}/koishi.yml`, 'settings', `${koishi}/data/notes`],
      ['..', '../a', '../../notes', `${personal}/a`, personal, ...more],
    ]
  }
}

/** By path: what is there, without following a link. It leaves out what the plugin itself keeps. */
function snapshot(folder, found = new Map()) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name)
    if (/\/koishi\/(koishi\.db|data\/chatluna-environment|data\/chathub)/.test(file)) continue
    if (entry.isDirectory()) snapshot(file, found.set(file, 'folder'))
    else found.set(file, entry.isFile() ? `file ${fs.readFileSync(file)}` : `link ${fs.readlinkSync(file)}`)
  }
  return found
}

module.exports = { Site, isWithin, snapshot }
