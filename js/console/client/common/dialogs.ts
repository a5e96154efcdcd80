import { message, messageBox } from '@koishijs/client'
import { h } from 'vue'
import type { Warning } from '../../../..'
import type { Problem } from '../../api'
import { lookUp, t } from '../text'
import ReasonText from './ReasonText.vue'

const FAILURE_SHOWN_MS = 8000
const TOAST = { showClose: true, customClass: 'env-toast' }

let openQuestions = 0

export const isAsking = () => openQuestions > 0

/**
 * Asks with the messages under `confirm.<key>`: `title`, `text`, `yes` and perhaps `no`.
 * `close` is Escape or the cross.
 */
export function ask(key: string, parameters: Parameters<typeof t>[1] = {}): Promise<'confirm' | 'cancel' | 'close'> {
  openQuestions++
  return messageBox.confirm(t(`confirm.${key}.text`, parameters).trim(), t(`confirm.${key}.title`, parameters), {
    confirmButtonText: t(`confirm.${key}.yes`),
    cancelButtonText: lookUp(`page.confirm.${key}.no`) ?? t('cancel'),
    customClass: 'env-confirm',
    distinguishCancelAndClose: true,
  }).then(() => 'confirm', (action) => action).finally(() => openQuestions--)
}

export async function confirm(...question: Parameters<typeof ask>) {
  return await ask(...question) === 'confirm'
}

/** Shows how a call that has no form of its own ended, and tells whether it succeeded. Warnings stay until closed. */
export async function announce(work: Promise<unknown>, success: string) {
  try {
    const { warnings = [] }: { warnings?: Warning[] } = Object(await work)
    const content = h('div', [success, ...warnings.map((cause) => h(ReasonText, { cause }))])
    if (warnings.length > 0) message.warning({ message: content, duration: 0, ...TOAST })
    else message.success(success)
    return true
  } catch (error) {
    const content = h('div', h(ReasonText, { cause: error as Problem }))
    message.error({ message: content, duration: FAILURE_SHOWN_MS, ...TOAST })
    return false
  }
}
