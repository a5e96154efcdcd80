import type { SandboxRecord } from '../service/types'

declare module 'koishi' {
  interface Tables {
    chatluna_environment_meta: { id: string, format: number }
    chatluna_environment_machine: {
      id: string
      format: number
      config: string
      secrets: string
      lastSeen: string
      wasReached: boolean
      createdAt: number
    }
    chatluna_environment_sandbox: Omit<SandboxRecord, 'layout'> & { machine: string, format: number, layout: string }
    chatluna_environment_record: { id: string, format: number, topic: string, entry: string }
    chatluna_environment_question: { id: string, format: number, entry: string }
    chatluna_environment_audit: {
      id: number
      format: number
      time: number
      share: string
      entry: string
    }
  }
}
