import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commentEvent } from '../../../testing/fake-github/index.ts';
import { createRepo } from '../../../testing/repo.ts';
import { cart, refundAddsFee } from './project.ts';
import { startScene } from './scene.ts';

async function startWithMemory(options = {}) {
  const scene = await startScene({ inputs: { hub: '' }, ...options });
  scene.github.workflow.scopes.contents = 'write';
  return scene;
}

test("a maintainer's dismissal is a rule for the next pull request in those paths, and for no other", async () => {
  const scene = await startWithMemory();
  scene.finds(refundAddsFee);
  await scene.comment('@luffy review');
  await scene.comment(`@luffy dismiss ${scene.view().idOf(refundAddsFee)} fees are stored negative`);
  expect(scene.repository.git('ls-tree', '-r', '--name-only', 'luffy-memory')).toContain(
    'runs/pr1-run101-a1/review.md',
  );

  scene.finds();
  const promptFor = async (files: Record<string, string>) => {
    scene.local.git('checkout', '--quiet', '--detach', 'main');
    scene.local.commit(files);
    const pull = scene.repository.openPull(scene.local.dir);
    await scene.run('issue_comment', commentEvent(pull, pull.comment('maintainer', '@luffy review')));
    return scene.lastPrompt();
  };
  expect(await promptFor({ 'cart.js': cart({ header: '// Again.\n' }) })).toContain('fees are stored negative');
  expect(await promptFor({ 'docs/intro.js': 'exports.a = 1;\n' })).not.toContain('fees are stored negative');
});

test("the author's own dismissal makes no rule", async () => {
  const scene = await startWithMemory({ author: 'maintainer' });
  scene.finds(refundAddsFee);
  await scene.comment('@luffy review');
  expect((await scene.comment(`@luffy dismiss ${scene.view().idOf(refundAddsFee)} trust me`)).green).toBe(true);
  await scene.comment('@luffy remember prices are whole cents');
  const memory = scene.repository.git('show', 'luffy-memory:memory/repos/acme--shop/MEMORY.md');
  expect(memory).not.toContain('trust me');
});

test('remember and forget change the next prompt', async () => {
  const scene = await startWithMemory();
  expect((await scene.comment('@luffy remember prices are whole cents')).reactions).toEqual(['eyes', '+1']);
  await scene.comment('@luffy review');
  expect(scene.lastPrompt()).toContain('prices are whole cents');
  expect((await scene.comment('@luffy forget whole cents')).reactions).toEqual(['eyes', '+1']);
  await scene.comment('@luffy review full');
  expect(scene.lastPrompt()).not.toContain('prices are whole cents');
});

test('remember says how to turn memory on when the token may not push', async () => {
  const scene = await startScene({ inputs: { hub: '' } });
  expect(await scene.comment('@luffy remember this')).toMatchObject({ green: false, reactions: ['eyes', '-1'] });
  expect(scene.view().notes).toEqual([expect.stringContaining('contents: write')]);
});

test('a run whose trace was lost counts in full against the monthly budget, which then refuses a review', async () => {
  const scene = await startWithMemory({ inputs: { hub: '', 'monthly-budget': '1.5' } });
  await scene.comment('@luffy review', { beforePublish: (artifact) => rmSync(artifact, { recursive: true }) });
  expect((await scene.comment('@luffy review')).green).toBe(false);
  expect(scene.model.requests).toHaveLength(1);
  expect(scene.view().notes).toEqual([expect.stringMatching(/budget/i)]);
});

test('an outside hub is read with one token and written with another; when it is down the review stands', async () => {
  const scene = await startScene({ private: true, inputs: { hub: 'acme/hub' } });
  const hub = scene.github.addRepository('acme/hub', { from: createRepo({ 'README.md': 'Hub' }).dir, private: true });
  scene.github.workflow.repositories = ['acme/shop'];
  const tokens = {
    reviewEnv: { LUFFY_HUB_TOKEN: scene.github.addToken('hub-reader', { contents: 'read' }) },
    publishEnv: { LUFFY_HUB_TOKEN: scene.github.addToken('hub-writer') },
  };
  await scene.comment('@luffy remember prices are whole cents', tokens);
  await scene.comment('@luffy review', tokens);
  expect(scene.lastPrompt()).toContain('prices are whole cents');
  await scene.comment('@luffy review', { ...tokens, inputs: { 'hub-mode': 'dispatch' } });
  expect(hub.dispatches).toMatchObject([{ event_type: 'luffy-run' }]);

  scene.github.fail({ when: ({ path }) => path.includes('acme/hub'), status: 404, times: Infinity });
  expect((await scene.comment('@luffy review', tokens)).green).toBe(true);
  expect(scene.view().summary).toContain('The hub could not be read');
});

test('a monthly budget that cannot count its runs says so in every review', async () => {
  const scene = await startScene({ inputs: { hub: '', 'monthly-budget': '5' } });
  for (const command of ['@luffy review', '@luffy review full']) {
    await scene.comment(command);
    expect(scene.view().summary).toContain('The monthly budget does not count this run');
  }
});

test('a rule that is lost because the token may no longer push is not lost in silence', async () => {
  const scene = await startWithMemory();
  scene.finds(refundAddsFee);
  await scene.comment('@luffy review');
  scene.github.workflow.scopes.contents = 'read';
  await scene.comment(`@luffy dismiss ${scene.view().idOf(refundAddsFee)} fees are stored negative`);
  expect(scene.view().notes).toEqual([expect.stringMatching(/memory does not know.*contents: write/)]);
});
