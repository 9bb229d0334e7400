import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pullEvent } from '../../../testing/fake-github/index.ts';
import { refundAddsFee } from './project.ts';
import { deadModel, type RunOptions, startScene } from './scene.ts';

/** Changes a file of the trace and, with `reseal`, its hash too. */
const tamper = (file: string, fields: object, reseal: boolean) => (artifact: string) => {
  const edit = (name: string, change: (json: Record<string, object>) => object) => {
    const path = join(artifact, readdirSync(artifact)[0] ?? '', name);
    const text = JSON.stringify(change(JSON.parse(readFileSync(path, 'utf8'))));
    writeFileSync(path, text);
    return { bytes: text.length, sha256: createHash('sha256').update(text).digest('hex') };
  };
  const entry = edit(file, (json) => ({ ...json, ...fields }));
  if (reseal) edit('meta.json', (meta) => ({ ...meta, files: { ...meta.files, [file]: entry } }));
};
const lose = (artifact: string) => rmSync(artifact, { recursive: true });

test('each kind of failure posts a note and a failed check, turns the run red, and keeps the last good review', async () => {
  const scene = await startScene();
  scene.github.workflow.scopes.checks = 'write';
  scene.finds(refundAddsFee);
  await scene.comment('@luffy review');
  const good = scene.view().summary;
  const expectFailure = async (cause: string, options: RunOptions = {}) => {
    const run = await scene.comment('@luffy review full', options);
    expect(run).toMatchObject({ green: false, reactions: ['eyes', '-1'], jobSummary: expect.stringContaining(cause) });
    expect(run.outputs.verdict).toBeUndefined();
    const check = { conclusion: 'failure', output: { title: 'The review failed' } };
    expect(scene.view()).toMatchObject({ summary: good, notes: [expect.stringContaining(cause)], check });
  };

  await expectFailure('There is no model key. Check the `api-key` secret', {
    reviewEnv: { LUFFY_API_KEY: '', LUFFY_BASE_URL: 'http://model.invalid' },
  });
  await expectFailure('stopped before it had a result', {
    launch: (stage) => (stage === 'review' ? Promise.resolve(137) : undefined),
  });
  await expectFailure('artifact was lost', { beforePublish: lose });
  await expectFailure('timeout-minutes', { beforePublish: lose, publishEnv: { LUFFY_REVIEW_RESULT: 'cancelled' } });
  await expectFailure('review.json is changed', { beforePublish: tamper('review.json', { score: 100 }, false) });
  await expectFailure('verdict does not follow', {
    beforePublish: tamper('review.json', { verdict: 'APPROVE' }, true),
  });
  await expectFailure('another commit', { beforePublish: tamper('review.json', { head: 'f'.repeat(40) }, true) });
  await expectFailure('another run', { beforePublish: tamper('meta.json', { pr_number: 2 }, false) });
  scene.says(deadModel);
  await expectFailure('out of credit');
  scene.says(() => new Promise(() => {}));
  await expectFailure('max-seconds', { inputs: { 'max-seconds': 0.5 } });

  expect((await scene.comment('@luffy review')).green).toBe(true);
  expect(scene.view().notes).toEqual([]);
});

test('a review that the next push cancels posts no note', async () => {
  const scene = await startScene();
  const beforePublish = (artifact: string) => [lose(artifact), scene.push({ 'more.js': 'exports.more = 1;\n' })];
  const run = await scene.run('pull_request', pullEvent(scene.pull), {
    beforePublish,
    publishEnv: { LUFFY_REVIEW_RESULT: 'cancelled' },
  });
  expect(run).toMatchObject({ green: false, outputs: { answered: 'true' } });
  expect(scene.pull.comments).toEqual([]);
});
