import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { runProcess } from './process.ts';

/** A reader, or a process started after a kill, sees the old content or the new, never half. */
export function writeAtomically(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${randomUUID()}.tmp`;
  writeFileSync(draft, content);
  renameSync(draft, path);
}

export async function makeTempDir(purpose: string): Promise<string> {
  return realpath(await mkdtemp(join(tmpdir(), `luffy-${purpose}-`)));
}

/** Also removes read-only folders, such as those of Go's module cache. */
export async function removeTree(path: string): Promise<void> {
  const script = 'rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }';
  await runProcess(['sh', '-c', script, 'sh', path]);
}
