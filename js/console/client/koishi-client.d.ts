// The part of @koishijs/client that the page uses. The package ships only sources, which fail strict checks.
import type { ElMessage, ElMessageBox } from 'element-plus'
import type { Component, Ref } from 'vue'

export interface Context {
  page(options: {
    path: string
    name: () => string
    icon: string
    order: number
    authority: number
    component: Component
  }): void
}

export const icons: { register(name: string, component: Component): void }
export const message: typeof ElMessage
export const messageBox: typeof ElMessageBox
/** Null while the console is disconnected. */
export const socket: Ref<{ send(text: string): void } | null>

/** Gives nothing while the console is disconnected. */
export function send<T>(type: string, ...args: unknown[]): Promise<T> | undefined
export function receive<T>(type: string, listener: (body: T) => void): void
export function useConfig(): Ref<{ locale?: string }>
export function useStorage<T extends object>(key: string, version: number, fallback: () => T): Ref<T>
