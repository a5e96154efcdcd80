// Random trees and random changes to them, for the property test. All of it depends on the seed alone.
const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { seededRandom } = require('../support/random')

/** Few, so that changes meet each other. */
const NAMES = ['a', 'b', 'c', 'd.txt', '.git', '照片', '-x y', 'new\nline']
const FILE_MODES = [0o644, 0o600, 0o755, 0o444, 0o4750]
const FOLDER_MODES = [0o755, 0o700, 0o2775, 0o1777]
/** The last is held, not copied, while a command runs. */
const SIZES = [0, 3, 3, 3, 3, 100, 5000, 200_000, 1_200_000]
const IS_ROOT = process.getuid() === 0
/** A change in place to a large file cannot be undone, so scripts make none. */
const PRELUDE = 'small() { [ -f "$1" ] && [ "$(wc -c < "$1")" -lt 500000 ]; }; exec 2> /dev/null'

/** Each path below `root`, with all that undo must restore. */
function snapshot(root, folder = '', tree = {}) {
  for (const name of fs.readdirSync(path.join(root, folder)).sort()) {
    const relative = path.join(folder, name)
    const file = path.join(root, relative)
    const stat = fs.lstatSync(file, { bigint: true })
    const type = stat.isDirectory() ? 'folder' : stat.isFile() ? 'file' : 'link'
    const content = {
      file: () => `${stat.size} ${createHash('sha1').update(fs.readFileSync(file)).digest('hex')}`,
      link: () => fs.readlinkSync(file),
      folder: () => '',
    }[type]()
    const { mode, uid, gid, mtimeNs: time } = stat
    tree[relative] = { type, content, mode: mode.toString(8), owner: `${uid}:${gid}`, time }
    if (type === 'folder') snapshot(root, relative, tree)
  }
  return tree
}

const quote = (name) => `'./${name}'`

class RandomTree {
  #serial = 0

  constructor(root, seed) {
    Object.assign(this, { root }, seededRandom(seed))
  }

  #paths(...types) {
    return Object.entries(snapshot(this.root)).filter(([, { type }]) => types.includes(type)).map(([name]) => name)
  }

  /** A name in some folder. It may be taken. */
  place() {
    return path.join(this.pick(['', ...this.#paths('folder')]), this.pick(NAMES))
  }

  existing(...types) {
    const paths = this.#paths(...types.length ? types : ['file', 'folder', 'link'])
    return paths.length ? this.pick(paths) : this.place()
  }

  content() {
    return Buffer.alloc(this.pick(SIZES), `${++this.#serial};`)
  }

  fill(count) {
    for (let made = 0; made < count; made++) {
      const file = path.join(this.root, this.place())
      if (fs.lstatSync(file, { throwIfNoEntry: false })) continue
      const type = this.pick(['file', 'file', 'file', 'folder', 'folder', 'link'])
      if (type === 'file') fs.writeFileSync(file, this.content())
      if (type === 'folder') fs.mkdirSync(file)
      if (type === 'link') fs.symlinkSync(this.pick(NAMES), file)
      if (IS_ROOT && !this.below(3)) fs.lchownSync(file, 1000 + this.below(3), 1000 + this.below(3))
      if (type !== 'link') fs.chmodSync(file, this.pick(type === 'file' ? FILE_MODES : FOLDER_MODES))
      if (this.below(2)) fs.lutimesSync(file, 1e9, 1e9 + this.below(1e8) + 0.25)
    }
  }

  /** One line of shell. Many fail, as a model's do. */
  command() {
    const [any, file, folder] = [[], ['file'], ['folder']].map((types) => quote(this.existing(...types)))
    const [other, place, text] = [quote(this.existing()), quote(this.place()), String(++this.#serial).padStart(3, '0')]
    return this.pick([
      `rm -rf ${any}`,
      `rm -f ${file}`,
      `mv -fT ${any} ${place}`,
      `mv -fT ${folder} ${place}`,
      `mv -T ${any} swap && { mv -T ${other} ${any}; mv -T swap ${other} || mv -T swap ${any}; }`,
      `[ -e ${place} ] || [ -L ${place} ] || cp -a ${any} ${place}`,
      `[ -e ${place} ] || printf ${text} > ${place}`,
      `[ -e ${place} ] || yes ${text} | head -c 1300000 > ${place}`,
      `small ${file} && printf ${text} > ${file}`,
      `small ${file} && printf ${text} >> ${file}`,
      `[ -f ${file} ] && { cat ${file}; echo ${text}; } > draft && mv -fT draft ${file}`,
      `rm -rf ${any}; printf ${text} > ${any}`,
      `rm -rf ${any}; mkdir ${any}`,
      `mkdir -p ${place}/${quote(this.pick(NAMES))}`,
      `ln -sfT '${this.pick(NAMES).replace(/^-/, './-')}' ${place}`,
      `small ${file} && ln -T ${file} ${place}`,
      `chmod ${this.pick(FILE_MODES).toString(8)} ${file}`,
      `chmod ${this.pick(FOLDER_MODES).toString(8)} ${folder}`,
      `chown -h ${1000 + this.below(3)} ${any}`,
      `small ${file} && touch -d @${1e9 + this.below(1e8)} ${file}`,
    ])
  }

  script() {
    return [PRELUDE, ...Array.from({ length: 1 + this.below(4) }, () => this.command())].join('\n')
  }
}

module.exports = { RandomTree, snapshot }
