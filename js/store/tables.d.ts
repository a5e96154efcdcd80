import type { SandboxRecord } from '../service/types'

declare module 'koishi' {
  interface Tables {
    /** One row. Its id is the installation's, which labels the sandboxes. */
    chatluna_environment_meta: { id: string, format: number }
    chatluna_environment_machine: {
      id: string
      format: number
      config: string
      /** JSON of each field's sealed value (secrets.js), whose context is `<machine id>:<field>`. */
      secrets: string
      lastSeen: string
      wasReached: boolean
      createdAt: number
    }
    /** A lost row is made again from the sandbox's labels. */
    chatluna_environment_sandbox: Omit<SandboxRecord, 'layout'> & { machine: string, format: number, layout: string }
    /** `entry` is the JSON of an id and its value. records.js lists the topics. */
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
