import type { Environment, MachineConfig, MachineInfo, TargetFacts } from '../..'

/** A saved machine, without its secrets. */
export interface MachineSummary {
  config: MachineConfig
  isolated: boolean
  /** The workspace as configured, or the kind's default. */
  root: string
  /** The authority that `machine:<name>` needs. */
  authority: number
  lastSeen?: TargetFacts
}

/** The machines, without any policy. */
export interface Machines extends Pick<Environment, 'test' | 'save' | 'close' | 'remove' | 'open' | 'sandboxes' | 'jobs'> {
  /** From memory: these open nothing. */
  summaries(): MachineSummary[]
  summary(name: string): MachineSummary | undefined
  list(): Omit<MachineInfo, 'isDefault'>[]
}
