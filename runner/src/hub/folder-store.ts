import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { GIT_IDENTITY, git, systemClock, writeAtomically } from '../index.ts';
import type { Snapshot, Store } from './store.ts';

const LOCK = '.luffy-lock';
const STALE_LOCK_MS = 60_000;

/** A hub in a plain folder. If the folder is a git clone each change is also committed, and its owner pushes. */
export function folderStore(root: string): Store {
  const snapshot: Snapshot = {
    list: async (dir) => unlessAbsent(() => readdirSync(join(root, dir))) ?? [],
    read: async (paths) => {
      const files = new Map<string, Buffer>();
      for (const path of paths) {
        const bytes = unlessAbsent(() => readFileSync(join(root, path)));
        if (bytes) files.set(path, bytes);
      }
      return files;
    },
  };
  return {
    view: (look) => look(snapshot),
    update: async (plan) => {
      const unlock = await lock(root);
      try {
        const edit = await plan(snapshot);
        for (const [path, text] of Object.entries(edit.files)) writeAtomically(join(root, path), text);
        const paths = Object.keys(edit.files);
        if (paths.length > 0 && existsSync(join(root, '.git'))) {
          await git(['add', '--force', '--', ...paths], { cwd: root });
          await git(['commit', '--quiet', '-m', edit.subject, '--', ...paths], { cwd: root, config: GIT_IDENTITY });
        }
        return edit;
      } finally {
        unlock();
      }
    },
  };
}

/**
 * The lock is a folder with one file, named for its holder. A rename replaces only an empty folder, so
 * removing a dead holder's file by name can never free a lock that another process has taken since.
 */
async function lock(root: string): Promise<() => void> {
  const path = join(root, LOCK);
  for (;;) {
    const holder = `${process.pid}_${Date.now()}_${randomUUID()}`;
    const claim = `${path}.${holder}`;
    mkdirSync(claim, { recursive: true, mode: 0o700 });
    writeFileSync(join(claim, holder), '');
    if (succeeds(() => renameSync(claim, path), 'ENOTEMPTY', 'EEXIST')) {
      return () => {
        rmSync(join(path, holder), { force: true });
        succeeds(() => rmdirSync(path), 'ENOTEMPTY', 'EEXIST', 'ENOENT');
      };
    }
    rmSync(claim, { recursive: true });
    for (const other of unlessAbsent(() => readdirSync(path)) ?? []) {
      if (!isAlive(other)) rmSync(join(path, other), { force: true, recursive: true });
    }
    await systemClock.sleep(10 + Math.random() * 40);
  }
}

function isAlive(holder: string): boolean {
  const [pid = 0, since = 0] = holder.split('_').map(Number);
  return (
    pid > 0 && Math.abs(Date.now() - since) < STALE_LOCK_MS && succeeds(() => process.kill(pid, 0), 'ESRCH', 'EPERM')
  );
}

function succeeds(action: () => unknown, ...expectedCodes: string[]): boolean {
  try {
    action();
    return true;
  } catch (error) {
    if (expectedCodes.includes((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}

function unlessAbsent<T>(read: () => T): T | undefined {
  let value: T | undefined;
  succeeds(() => (value = read()), 'ENOENT', 'ENOTDIR');
  return value;
}
