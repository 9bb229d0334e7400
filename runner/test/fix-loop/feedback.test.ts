// @module-tag sandbox
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { FakeGitHub } from '../../../testing/fake-github/index.ts';
import { HOSTS, isPost, listsThreads, type World, worldOn } from './world.ts';

const preview = async (world: World) => (await world.check({ dryRun: true })).stdout;
const BOTS = {
  github: ['cursor[bot]', 'github-actions[bot]', 'codecov[bot]', 'snyk-bot', 'lgtm-com[bot]'],
  gitlab: ['gitlab-bot', 'ghost', 'sast-bot', 'project_42_bot', 'project_42_bot_0a1b', 'scanner[bot]'],
};

describe.each(HOSTS)('%s', (host) => {
  test('a review wakes the agent once, with its message, comments, replies and the head', async () => {
    const world = await worldOn(host, undefined, { reReview: true });
    const { pull } = world;
    const { head } = pull;
    const review = pull.review('maintainer', 'CHANGES_REQUESTED', 'The arithmetic is off.');
    const thread = pull.thread('maintainer', { path: 'lib.sh', line: 2, body: 'Multiply.\n## Not a heading' }, review);
    pull.reply(thread, 'owner', 'And keep {{it}} <short>.');
    world.ask('Long settled.').isResolved = true;

    const { code, stdout, stderr } = await world.check();
    expect(code, stderr).toBe(0);
    const [prompt] = world.prompts();
    expect(prompt).toContain('The arithmetic is off.');
    expect(prompt).toContain('- lib.sh:2 — Multiply.\n    ## Not a heading');
    expect(prompt).toContain('Reply by owner (new): And keep {{it}} <short>.');
    expect(prompt).toContain(`Head SHA: ${head}`);
    expect(prompt).not.toContain('Long settled');
    expect(world.onBranch('notes.txt')).toBe('answer 1');
    expect(thread.comments.at(-1)?.body).toContain(`pushed ${pull.head}`);
    expect(world.askedToReview()).toEqual(['maintainer', 'owner']);
    expect(stdout).toContain('review_pending');

    const posts = world.posts();
    await world.check();
    expect(world.prompts()).toHaveLength(1);
    expect(world.posts()).toEqual(posts);

    pull.reply(thread, 'maintainer', `${thread.comments.at(-1)?.body.replace(/^/gm, '> ')}\n\nStill wrong.`);
    expect(await preview(world)).toMatch(/By maintainer\.\n[\s\S]*Reply by maintainer \(new\):[\s\S]*Still wrong/);
  });

  test('what wakes the agent, and what does not', async () => {
    const world = await worldOn(host);
    const { pull } = world;
    const after = async (event: () => unknown) => {
      for (const list of [pull.reviews, pull.threads, pull.comments]) list.length = 0;
      event();
      const output = await preview(world);
      return `${output.includes('would wake') ? 'wakes' : 'sleeps'}, ${/: (\w+), 0 of/.exec(output)?.[1]}`;
    };
    const inline = (state: 'APPROVED' | 'PENDING') =>
      pull.thread('maintainer', { path: 'lib.sh', line: 2, body: 'A nit.' }, pull.review('maintainer', state, 'Fine.'));
    const approve = (login: string) => pull.review(login, 'APPROVED');
    const WAKES = 'wakes, changes_requested';

    expect(await after(() => pull.review('maintainer', 'CHANGES_REQUESTED'))).toBe(WAKES);
    expect(await after(() => pull.review('maintainer', 'COMMENTED', 'Why a plus?'))).toBe(WAKES);
    expect(await after(() => world.ask())).toBe(WAKES);
    expect(await after(() => [approve('maintainer'), world.ask()])).toBe(WAKES);
    expect(await after(() => [pull.review('maintainer', 'CHANGES_REQUESTED'), approve('owner')])).toBe(WAKES);
    expect(await after(() => inline('APPROVED'))).toBe('sleeps, mergeable');
    expect(await after(() => [pull.review('owner', 'CHANGES_REQUESTED'), approve('owner')])).toBe('sleeps, mergeable');
    expect(await after(() => approve('reader'))).toBe('sleeps, open');
    expect(await after(() => inline('PENDING'))).toBe('sleeps, open');
    expect(await after(() => pull.comment('maintainer', 'Thanks!'))).toBe('sleeps, open');
    expect(await after(() => world.ask('@luffy review'))).toBe('sleeps, open');
    expect(await after(() => Object.assign(world.ask(), { isResolved: true }))).toBe('sleeps, open');

    world.configure({ reactions: { reviewRequested: { includeResolved: true } } });
    expect(await preview(world)).toContain('The thread is marked as resolved.');
    pull.state = 'closed';
    world.configure({ project: { pulls: { numbers: 1 } } });
    expect(await after(() => world.ask())).toBe('sleeps, closed');
  });

  test('nothing by people without write access reaches the agent', async () => {
    const world = await worldOn(host);
    world.pull.review('reader', 'CHANGES_REQUESTED', 'UNTRUSTED review');
    world.ask('<!-- luffy:finding abc -->\nUNTRUSTED marker', 'stranger');
    world.ask('UNTRUSTED namesake', 'cursor');
    const thread = world.ask('UNTRUSTED start', 'stranger');
    expect(await preview(world)).toMatch(/open, 0 of 3 rounds used\n {2}ignored \d comments/);

    world.pull.reply(thread, 'maintainer', 'Rename it, then.');
    world.pull.reply(thread, 'reader', 'UNTRUSTED reply');
    const output = await preview(world);
    expect(output).toContain('Rename it, then.');
    expect(output).not.toContain('UNTRUSTED');
  });

  test('bots are logged once, or acted on, as the reactions say', async () => {
    const world = await worldOn(host);
    for (const bot of BOTS[host]) world.ask(`Report of ${bot}`, bot);
    world.pull.comment('snyk-bot', 'Coverage fell.');
    const { stdout } = await world.check();
    for (const bot of BOTS[host]) expect(stdout).toContain(`bugbot-comments, logged only: ${bot}: lib.sh:2 — Report`);
    expect((await world.check()).stdout).not.toContain('logged only');
    expect(world.prompts()).toEqual([]);

    const reactions = { 'bugbot-comments': { priority: 'action' } };
    world.configure({ reactions });
    expect(await preview(world)).toMatch(/would wake[\s\S]*Coverage fell[\s\S]*Report of/);
    world.configure({ reactions, bots: ['/^helper-/'] });
    world.ask('Report of a helper', 'helper-1');
    expect((await preview(world)).match(/Report of .*/g)).toEqual(['Report of a helper']);

    world.ask();
    for (const off of [{ auto: false }, { priority: 'info' }]) {
      world.configure({ reactions: { 'changes-requested': off } });
      expect(await preview(world)).toMatch(/^.*changes-requested, logged only.*\n.*changes_requested, 0 of/);
    }
    world.configure({ reactions: { reviewRequested: { enabled: false } } });
    expect(await preview(world)).toBe('shop: switched off by reactions.reviewRequested.enabled\n');
  });

  test('250 threads over several pages all arrive, with every reply', async () => {
    const world = await worldOn(host, 'true');
    const numbers = Array.from({ length: 250 }, (_, at) => at + 1);
    const threads = numbers.map((line) =>
      world.pull.thread('maintainer', { path: 'a.sh', line, body: `Point ${line}.` }),
    );
    for (const n of numbers.slice(0, 160)) world.pull.reply(threads[249] as never, 'owner', `Aside ${n}.`);
    expect((await world.check()).code).toBe(0);
    const [prompt = ''] = world.prompts();
    expect(prompt.match(/a\.sh:\d+ — .*/g)).toEqual(numbers.map((n) => `a.sh:${n} — Point ${n}.`));
    expect(new Set(prompt.match(/Aside \d+/g)).size).toBe(160);
    expect(world.server.requests.filter(listsThreads).length).toBeGreaterThanOrEqual(3);
  });

  test('a failed fetch is not taken for "no comments"', async () => {
    const world = await worldOn(host, 'true');
    world.server.maxPageSize = 1;
    world.ask('One.');
    world.ask('Two.');
    await world.check();
    const { checked_at: _, ...before } = world.state();
    expect(before.handled).toHaveLength(2);
    world.pull.review('owner', 'APPROVED');
    world.ask('Three.');

    const laterPage = () => {
      let seen = 0;
      return (request: { route: string }) => listsThreads(request) && ++seen > 1;
    };
    const accessCheck = ({ route }: { route: string }) => /permission|members/.test(route);
    for (const fault of [
      { when: listsThreads, status: 502 },
      { when: listsThreads, status: 0 },
      { when: listsThreads, status: 200 },
      { when: laterPage(), status: 500 },
      { when: accessCheck, status: 503 },
    ]) {
      world.server.fail({ ...fault, times: 99 });
      const { code, stdout, stderr } = await world.check();
      world.server.clearFaults();
      expect({ code, stdout }).toEqual({ code: 3, stdout: '' });
      expect(stderr).toMatch(/Git(Hub|Lab) (answered|did not answer)/);
      expect(world.state()).toMatchObject(before);
    }
    await world.check();
    expect(world.prompts()[1]?.match(/\(new\)\./g)).toHaveLength(1);
  });

  test('--dry-run shows the agent and the prompt, and changes nothing', async () => {
    const world = await worldOn(host, undefined, { agent: { command: ['my-agent', '--go'] } });
    world.ask().isOutdated = true;
    const { code, stdout } = await world.start('shop', '--dry-run').done;
    expect(code).toBe(0);
    expect(stdout).toContain('would wake "my-agent --go" (round 1 of 3)');
    expect(stdout).toMatch(/lib\.sh:2 — Use multiplication\.\n.*The code has changed since/);
    expect(existsSync(join(world.home, 'data'))).toBe(false);
    expect(world.server.requests.filter((one) => isPost(one) || one.route.startsWith('GIT'))).toEqual([]);
  });

  test('pull requests are tracked by author, label or number, and one failure holds up no other', async () => {
    const world = await worldOn(host);
    const open = () => world.repository.openPull(world.local.dir, { author: 'owner' });
    open().labels = ['Autofix'];
    open();
    open();
    world.configure({ project: { pulls: { authors: '@Contributor', labels: 'autofix', numbers: [4, 99] } } });
    const { code, stdout, stderr } = await world.check({ dryRun: true });
    expect(stdout.match(/\d+(?=: open)/g)).toEqual(['1', '2', '4']);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(/99: .*404/) });
  });

  test("a stranger's fork gets no agent, and one's own is pushed to", async () => {
    const world = await worldOn(host, undefined, { project: { pulls: { numbers: [2, 3] } } });
    const [, own] = ['stranger', 'contributor'].map((author) => {
      const pull = world.repository.openPull(world.local.dir, { author, fork: true, branch: 'topic' });
      pull.review('maintainer', 'CHANGES_REQUESTED');
      const fork = world.server.addRepository(`${author}/shop`);
      fork.push(world.local.dir, 'refs/heads/topic');
      return fork;
    });
    expect((await world.check()).stdout).toMatch(/2: changes_requested.*\n.*fork of someone without write access/);
    expect(world.prompts()).toHaveLength(1);
    expect(own?.git('show', 'topic:notes.txt')).toBe('answer 1');
  });
});

test("GraphQL's rate limit, which comes with status 200, is a failure too", async () => {
  const world = await worldOn('github');
  (world.server as FakeGitHub).graph.root.repository = () => {
    throw new Error('API rate limit exceeded');
  };
  expect(await world.check()).toEqual({ code: 3, stdout: '', stderr: expect.stringContaining('This is a rate limit') });
});

test('an edited comment and a thread that is opened again ask anew', async () => {
  const world = await worldOn('gitlab', 'true');
  const thread = world.ask();
  expect((await world.check()).stdout).toContain('the agent changed nothing');
  expect(await preview(world)).not.toContain('would wake');
  thread.isResolved = true;
  await world.check();
  thread.isResolved = false;
  await world.check();
  expect(world.prompts()).toHaveLength(2);
  Object.assign(thread.comments[0] ?? {}, { body: 'Use a shift.' });
  expect(await preview(world)).toContain('Use a shift.');
});
