import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** Content by path; null removes the file. */
export type Files = Record<string, string | Buffer | null>;

/** The suite's global set-up points TMPDIR at one folder, and removes it at the end. */
export function tempDir(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), 'luffy-test-')));
}

const IDENTITY = { NAME: 'contributor', EMAIL: 'contributor@example.com' };
const env = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries(IDENTITY).map(([key, value]) => [`GIT_${role}_${key}`, value]),
    ),
  ),
};

export function createRepo(files?: Files) {
  const dir = tempDir();
  const git = (...args: string[]) => execFileSync('git', args, { cwd: dir, env, stdio: 'pipe' }).toString().trim();
  const write = (changes: Files) => {
    for (const [name, content] of Object.entries(changes)) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      if (content === null) rmSync(join(dir, name));
      else writeFileSync(join(dir, name), content);
    }
  };
  /** Returns the new commit's SHA. */
  const commit = (changes: Files = {}, message = 'Change') => {
    write(changes);
    git('add', '--all');
    git('commit', '--quiet', '--allow-empty', '--message', message);
    return git('rev-parse', 'HEAD');
  };
  git('init', '--quiet', '--template=', '--initial-branch=main');
  if (files) commit(files, 'Start');
  return { dir, git, write, commit };
}

export type Repo = ReturnType<typeof createRepo>;
