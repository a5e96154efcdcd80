import type { TerminalPlace } from '../../api'
import { announce, confirm } from '../common/dialogs'
import { call } from '../server/call'
import { t } from '../text'

/** Asks first. Tells whether the terminal has ended. */
export async function closeTerminal(place: TerminalPlace) {
  return await confirm('close-terminal') && announce(call('closeTerminal', place), t('terminal.ended'))
}
