import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { luffy } from '../../../testing/cli.ts';
import { createRepo } from '../../../testing/repo.ts';

const FILE = '.github/workflows/luffy.yml';
const callerIn = (dir: string) => parse(readFileSync(join(dir, FILE), 'utf8'));

test('writes a caller at the top of the repository, and names the one secret to add', async () => {
  const { dir } = createRepo({ 'src/a.js': '' });
  const { code, stderr } = await luffy(['init'], { cwd: join(dir, 'src') });
  expect([code, stderr]).toEqual([0, expect.stringContaining('secrets: OPENROUTER_API_KEY.')]);
  expect(stderr).toContain('org/luffy stands for your copy');
  expect(Object.keys(callerIn(dir).on)).toEqual(['issue_comment', 'workflow_dispatch']);
  expect(callerIn(dir).jobs.luffy).toMatchObject({
    uses: 'org/luffy/.github/workflows/review.yml@v1',
    permissions: { contents: 'write', 'pull-requests': 'write', checks: 'write' },
  });
});

test('asks for no permission that the chosen features do not need', async () => {
  const { dir } = createRepo();
  await luffy(['init', '--repo', dir, '--hub', 'off', '--no-checks', '--auto', '--exec', 'off']);
  const { on, jobs } = callerIn(dir);
  expect(jobs.luffy.permissions).toEqual({ contents: 'read', 'pull-requests': 'write' });
  expect(jobs.luffy.with).toEqual({ exec: 'off', hub: 'off' });
  expect(on.pull_request.types).toContain('synchronize');
});

test('replaces a different file only by force', async () => {
  const { dir } = createRepo({ [FILE]: 'name: Ours\n' });
  expect(await luffy(['init'], { cwd: dir })).toMatchObject({ code: 2, stderr: expect.stringContaining('--force') });
  expect(callerIn(dir).name).toBe('Ours');
  expect((await luffy(['init', '--force'], { cwd: dir })).code).toBe(0);
  expect(callerIn(dir).name).toBe('Luffy');
});

test('tells a missing git from a missing repository', async () => {
  const { dir } = createRepo();
  expect((await luffy(['init'], { cwd: dir, env: { PATH: dir } })).stderr).toContain('git was not found');
});

test.each([
  [[], 'not in a git repository'],
  [['--from', 'luffy'], 'OWNER/REPO@REF'],
  [['--hub', 'a b'], 'is not a hub'],
])('refuses %j', async (flags, cause) => {
  expect(await luffy(['init', ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
