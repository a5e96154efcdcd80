// xterm.js, set up for output that is not trusted.
import { Unicode11Addon } from '@xterm/addon-unicode11'
import { type ITerminalInitOnlyOptions, type ITerminalOptions, Terminal } from '@xterm/xterm'
import '@xterm/xterm/css/xterm.css'
import { onScopeDispose } from 'vue'
import { t } from '../text'
import './screen.css'

/** The icon's name and the title, links, and the clipboard. xterm.js has the window's operations off already. */
const IGNORED_COMMANDS = [0, 1, 2, 8, 52]

/** It lasts as long as the component that makes it. Programs assume a dark screen, so it is one in both themes. */
export function useScreen(options: ITerminalOptions & ITerminalInitOnlyOptions) {
  Terminal.strings.promptLabel = t('terminal.input')
  const screen = new Terminal({
    allowProposedApi: true,
    fontFamily: 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace',
    logLevel: 'off',
    minimumContrastRatio: 4.5,
    scrollback: 5000,
    theme: { background: '#16161a', foreground: '#e6e6e6' },
    ...options,
  })
  screen.loadAddon(new Unicode11Addon())
  screen.unicode.activeVersion = '11'
  for (const command of IGNORED_COMMANDS) screen.parser.registerOscHandler(command, () => true)
  onScopeDispose(() => screen.dispose())
  return screen
}

/** Resolves once the bytes have been taken in, so that a flood is read no faster than that. */
export function draw(screen: Terminal, bytes: Uint8Array) {
  return new Promise<void>((resolve) => screen.write(bytes, resolve))
}
