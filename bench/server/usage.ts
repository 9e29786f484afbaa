// What processes have used, from Linux's /proc.
import { readFileSync } from 'node:fs'

const MS_PER_TICK = 10

function total(processes: { pid: number }[], file: string, read: (text: string) => number): number {
  return processes.reduce((sum, { pid }) => sum + read(readFileSync(`/proc/${pid}/${file}`, 'utf8')), 0)
}

/** User and system time. */
export function cpuMs(processes: { pid: number }[]): number {
  return total(processes, 'stat', (stat) => {
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK
  })
}

function megabytes(processes: { pid: number }[], field: RegExp): number {
  return total(processes, 'status', (status) => (Number(field.exec(status)?.[1]) * 1024) / 1e6)
}

/** The most resident memory so far. */
export const peakMegabytes = (processes: { pid: number }[]): number => megabytes(processes, /VmHWM:\s*(\d+)/)

export const residentMegabytes = (processes: { pid: number }[]): number => megabytes(processes, /VmRSS:\s*(\d+)/)
