import { expect, onTestFinished, test } from 'vitest';
import { luffy } from '../../../testing/cli.ts';
import { startModel, submit } from '../../../testing/model.ts';
import type { Files } from '../../../testing/repo.ts';
import { changeOf } from './harness.ts';

const filesOf = (count: number, text: (at: number) => string): Files =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`f${at}.txt`, text(at)]));
const megabytes = (count: number) => `${'x'.repeat(1023)}\n`.repeat(count * 1024);

test.for<[string, () => [Files, Files], number, string]>([
  ['too many files', () => [{ a: '' }, filesOf(10_001, () => 'x')], 2, '10001 files; the limit is 10000'],
  ['too large a diff', () => [{ a: '' }, filesOf(20, (at) => at + megabytes(7))], 2, 'The diff is over 64 MB'],
  ['too large a file', () => [{ a: '' }, { 'dump.sql': megabytes(200) }], 3, 'skipped: too large to diff'],
  ['too large a configuration', () => [{ '.luffy.yml': megabytes(2) }, { a: '' }], 2, 'is over 1 MB'],
])('%s is refused clearly, in a heap of 128 MB', async ([, sides, expected, message]) => {
  const model = await startModel([submit()]);
  onTestFinished(model.close);
  const env = { LUFFY_BASE_URL: model.url, NODE_OPTIONS: '--max-old-space-size=128' };
  const { code, stdout, stderr } = await luffy(['review', '--head', 'HEAD'], { cwd: changeOf(...sides()).dir, env });
  expect([code, stdout + stderr]).toEqual([expected, expect.stringContaining(message)]);
});
