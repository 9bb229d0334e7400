import { appendFile } from 'node:fs/promises';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import type { RemoteSource } from '../review/job.ts';
import { LuffyError, messageOf, UsageError } from '../system/errors.ts';
import { once } from '../system/once.ts';
import { restoreCache, saveCache } from './cache.ts';
import type { ObjectStore, Origin } from './store.ts';

const DEPTHS = [50, 500, 5000, 2 ** 31 - 1];
// A commit further back than this is taken for rewritten, which only costs a full review.
const ANCESTRY_DEPTH = 250;
const COMMIT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** Fetches commits and trees now, and blobs as they are asked for. */
export async function openRemote(store: ObjectStore, source: RemoteSource): Promise<Origin> {
  const { url, head, base: target, cache } = source;
  const commits = [head, target, source.mergeBase ?? target];
  const bad = commits.find((commit) => !COMMIT_ID.test(commit));
  if (bad !== undefined) throw new UsageError(`"${bad}" is not a commit id.`, 'Give the full SHA.');
  await store.init(head.length === 64 ? 'sha256' : 'sha1');
  await appendFile(store.path('config'), `[remote "origin"]\nurl = ${JSON.stringify(url)}\npromisor = true\n`);
  const isWarm = cache !== undefined && (await restoreCache(cache, url, store));

  const fetch = async (flags: string[], oids: string[], retries = 2): Promise<void> => {
    const args = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--recurse-submodules=no', '--stdin'];
    // Telling the server what we have would make it hold back the blobs that we ask for by id.
    const negotiation = isWarm && flags[0]?.startsWith('--depth') ? 'consecutive' : 'noop';
    const attempt = (): Promise<string> =>
      store.text([...args, ...flags, 'origin'], {
        input: [...new Set(oids)].join('\n'),
        userConfig: true,
        auth: { url, token: source.token },
        config: { 'fetch.negotiationAlgorithm': negotiation, 'http.lowSpeedLimit': '1', 'http.lowSpeedTime': '120' },
      });
    await pRetry(attempt, { retries, minTimeout: 300, signal: store.signal }).catch((error) => {
      store.signal?.throwIfAborted();
      throw new LuffyError(messageOf(error), 'Check the network, and that the token may read the repository.');
    });
  };
  // Git locks the list of shallow commits.
  const oneAtATime = pLimit(1);
  const fetchHistory = (depth: number, oids: string[], retries?: number): Promise<void> =>
    oneAtATime(() => fetch([`--depth=${depth}`, '--filter=blob:none'], oids, retries));

  const findMergeBase = async (): Promise<string> => {
    for (const depth of DEPTHS) {
      await fetchHistory(depth, commits);
      const { exitCode, stdout } = await store.attempt(['merge-base', target, head]);
      if (exitCode === 0) return stdout.toString().trim();
    }
    throw new LuffyError('Base and head share no history.', 'Rebase the change onto its base branch.');
  };
  if (source.mergeBase) await fetchHistory(1, commits);
  const base = source.mergeBase ?? (await findMergeBase());

  const present = new Set<string>();
  return {
    base,
    target,
    head,
    description: {},
    notices: [],
    async fetchBlobs(oids) {
      const wanted = oids.filter((oid) => !present.has(oid));
      if (wanted.length > 0) await fetch(['--filter=blob:none'], wanted);
      for (const oid of wanted) present.add(oid);
    },
    fetchTrees: once(async () => {
      await oneAtATime(() =>
        fetch(['--depth=1', '--filter=blob:limit=1m', ...(isWarm ? [] : ['--refetch'])], [head, base]),
      );
      const trees = [head, base].map((commit) => `${commit}^{tree}`);
      const listing = await store.text(['rev-list', '--objects', '--no-object-names', '--missing=print', ...trees]);
      const missing = new Set<string>();
      for (const row of listing.split('\n')) (row.startsWith('?') ? missing : present).add(row.replace('?', ''));
      // A cache that cannot be written costs time, never the review.
      if (cache) await saveCache(cache, url, store, [head, base]).catch(() => {});
      return missing;
    }),
    async fetchCommit(commit) {
      if (!COMMIT_ID.test(commit)) return false;
      if (commits.includes(commit)) return true;
      return fetchHistory(1, [commit], 1).then(
        () => true,
        () => false,
      );
    },
    async headDescendsFrom(commit) {
      if (!COMMIT_ID.test(commit)) return false;
      for (const depth of [10, ANCESTRY_DEPTH]) {
        await fetchHistory(depth, [head]);
        if ((await store.text(['rev-list', head])).includes(commit)) return true;
      }
      return false;
    },
  };
}
