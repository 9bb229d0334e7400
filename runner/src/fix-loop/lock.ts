import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Takes the lock and gives its release, or null while a living process holds it. The lock is a folder with one file,
 * named for its holder. A rename replaces only an empty folder, so clearing a dead holder cannot free a new one.
 */
export function tryLock(path: string): (() => void) | null {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  for (const other of readdirSync(path)) {
    const [pid, birth] = other.split('_');
    if (birthOf(Number(pid)) !== birth) rmSync(join(path, other), { force: true });
  }
  const holder = `${process.pid}_${birthOf(process.pid)}_${randomUUID()}`;
  const claim = `${path}.${holder}`;
  mkdirSync(claim);
  writeFileSync(join(claim, holder), '');
  try {
    renameSync(claim, path);
    return () => rmSync(join(path, holder), { force: true });
  } catch (error) {
    rmSync(claim, { recursive: true });
    if (['ENOTEMPTY', 'EEXIST'].includes((error as NodeJS.ErrnoException).code ?? '')) return null;
    throw error;
  }
}

/** Null for a process that has ended. On Linux, its start time, which tells it from a later one with the same id. */
function birthOf(pid: number): string | null {
  try {
    if (process.platform !== 'linux') return process.kill(pid, 0) && 'running';
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ') ?? [];
    return fields[0] === 'Z' ? null : (fields[19] ?? null);
  } catch {
    return null;
  }
}
