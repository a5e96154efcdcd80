import 'koishi'

declare module 'koishi' {
  interface Tables {
    chatluna_environment_scene: { id: string, format: number, scene: string }
    chatluna_environment_choice: { place: string, format: number, machine: string }
    chatluna_environment_room: { conversationId: string, format: number }
    chatluna_environment_audit: { id: number, format: number, time: number, machine: string, entry: string }
  }
}
