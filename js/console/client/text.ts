// The page's words come from js/locales, like the chat's. vue-i18n would read their `@` and `|` as syntax.
import { useConfig } from '@koishijs/client'
import { computed } from 'vue'
import type { Problem } from '../api'

interface Messages { [key: string]: string | Messages }
type Parameters = Record<string, string | number>

const ROOT = 'chatluna-environment'
const HIDDEN = /(?![ \t])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}]/gu
const FILES = import.meta.glob<Messages>('../../locales/*/*.json', { eager: true, import: 'default' })

function flatten(messages: Messages, prefix = ''): [string, string][] {
  return Object.entries(messages).flatMap(([key, value]) =>
    typeof value === 'string' ? [[prefix + key, value]] : flatten(value, `${prefix}${key}.`))
}

const config = useConfig()
const locale = computed(() => (config.value.locale ?? 'zh').startsWith('zh') ? 'zh-CN' : 'en-US')
const dictionary = computed(() => new Map(Object.entries(FILES)
  .filter(([file]) => file.includes(`/${locale.value}/`))
  .flatMap(([, messages]) => flatten(messages))))
const listFormat = computed(() => new Intl.ListFormat(locale.value, { style: 'narrow' }))
const timeFormat = computed(() => new Intl.DateTimeFormat(locale.value, { dateStyle: 'short', timeStyle: 'medium' }))

/** One of the plugin's messages, such as `reasons.ssh.wrong-password`, if there is one. */
export function lookUp(key: string) {
  return dictionary.value.get(`${ROOT}.${key}`)
}

/** The keys of the page's messages below one, such as `audit.tools`. */
export function keysUnder(key: string) {
  const prefix = `${ROOT}.page.${key}.`
  return [...dictionary.value.keys()].filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length))
}

function fill(template: string, parameters: Parameters) {
  return template.replace(/\{(\w+)\}/g, (placeholder, name) => String(parameters[name] ?? placeholder))
}

/** A message that the page shares with the chat. */
export function message(key: string, parameters: Parameters = {}) {
  return fill(lookUp(key) ?? key, parameters)
}

/** One of the page's own messages. With a `count` of 1, the form `<key>-one` is preferred. */
export function t(key: string, parameters: Parameters = {}) {
  const singular = parameters.count === 1 ? lookUp(`page.${key}-one`) : undefined
  return fill(singular ?? lookUp(`page.${key}`) ?? key, parameters)
}

/** Why something failed, in the page's language. */
export function explain({ reason, code, bound }: Partial<Problem>) {
  if (bound) return t(`bounds.${bound.of}.${bound.side}`, { value: bound.value })
  return lookUp(`reasons.${reason}`) ?? lookUp(`page.codes.${code}`) ?? t('unexplained')
}

/** One line on which every character can be seen, as in a chat. */
export function visible(line: string) {
  return line.replace(HIDDEN, (character) =>
    `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`)
}

export function formatList(items: string[]) {
  return items.length > 0 ? listFormat.value.format(items) : t('none')
}

export function formatTime(time: number) {
  return timeFormat.value.format(time)
}

export function formatSize(bytes: number) {
  const power = Math.max(0, Math.min(Math.floor(Math.log2(bytes) / 10), 4))
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`
}
