// The demo's stand-in for a model: it turns a few plain phrases into tool calls and repeats their results.

const LABEL = '[Scripted stand-in, not a real model / 脚本替身，不是真实模型]'

/**
 * A phrase's named groups are the tool's arguments.
 * @type {{ tool: string, patterns: RegExp[], examples: [english: string, chinese: string][] }[]}
 */
const PHRASES = [
  {
    tool: 'machine_write',
    patterns: [/^write (?<content>.+) to (?<path>.+)$/is, /^把\s*(?<content>.+?)\s*写[入到进]\s*(?<path>.+)$/s],
    examples: [
      ['write hello to notes.txt', '把 你好 写入 笔记.txt'],
      ['write hello to ../outside.txt', '把 你好 写入 ../外面.txt'],
    ],
  },
  {
    tool: 'machine_read',
    patterns: [/^(?:read|list) (?<path>.+)$/i, /^(?:读取|列出)\s*(?<path>.+)$/],
    examples: [['read notes.txt', '读取 笔记.txt'], ['list .', '列出 .']],
  },
  {
    tool: 'machine_edit',
    patterns: [
      /^replace (?<old_text>.+?) with (?<new_text>.+) in (?<path>.+)$/is,
      /^把\s*(?<path>.+?)\s*[里中]的\s*(?<old_text>.+?)\s*改成\s*(?<new_text>.+)$/s,
    ],
    examples: [['replace hello with goodbye in notes.txt', '把 笔记.txt 里的 你好 改成 再见']],
  },
  {
    tool: 'machine_search',
    patterns: [/^search (?:for )?(?<pattern>.+)$/i, /^搜索\s*(?<pattern>.+)$/],
    examples: [['search for goodbye', '搜索 再见']],
  },
  {
    tool: 'machine_move',
    patterns: [/^move (?<from>.+?) to (?<to>.+)$/i, /^把\s*(?<from>.+?)\s*移动?到\s*(?<to>.+)$/],
    examples: [['move notes.txt to old.txt', '把 笔记.txt 移到 旧.txt']],
  },
  {
    tool: 'machine_remove',
    patterns: [/^(?:remove|delete) (?<path>.+)$/i, /^删除\s*(?<path>.+)$/],
    examples: [['remove old.txt', '删除 旧.txt']],
  },
  {
    tool: 'machine_exec',
    patterns: [/^run (?<command>.+)$/is, /^(?:运行|执行)\s*(?<command>.+)$/s],
    examples: [['run uname -a', '运行 uname -a']],
  },
]

const EXAMPLES = PHRASES.flatMap(({ examples }) => examples)

/**
 * ChatLuna renders a reply as Markdown, which leaves only a code block as it is.
 * @param {string} text
 */
function verbatim(text) {
  const longestRun = Math.max(2, ...Array.from(text.matchAll(/`+/g), ([run]) => run.length))
  const fence = '`'.repeat(longestRun + 1)
  return `${fence}\n${text}\n${fence}`
}

/**
 * @param {{ text: string, results: string[] }} request
 * @returns {string | [tool: string, args: object][]}
 */
function reply({ text, results }) {
  if (results.length > 0) return `${LABEL}\n\n${verbatim(results.join('\n'))}`
  for (const { tool, patterns } of PHRASES) {
    const groups = patterns.map((pattern) => pattern.exec(text.trim())?.groups).find(Boolean)
    if (groups) return [[tool, { ...groups }]]
  }
  const examples = EXAMPLES.map((pair) => pair.join('  |  ')).join('\n')
  return `${LABEL}\n\nI know only phrases like these / 我只懂这样的句子:\n\n${verbatim(examples)}`
}

module.exports = { EXAMPLES, LABEL, reply }
