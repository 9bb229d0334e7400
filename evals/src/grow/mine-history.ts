import { statSync } from 'node:fs';
import { type FilePatch, type GitOptions, git, globMatcher, parsePatch, tryGit, UsageError } from '@luffy/runner';

export interface Commit {
  sha: string;
  parents: string[];
  /** Seconds since 1970. */
  time: number;
  subject: string;
  message: string;
}

export interface Repository {
  /** For git commands in it. They only read. */
  at: GitOptions;
  /** Newest first. */
  commits: Map<string, Commit>;
}

const MOST_COMMITS = 100_000;

/** Fixes touch these too, but a bug is not brought by them. */
const isAside = globMatcher([
  ...['test', 'tests', '__tests__', 'spec', 'testdata', 'fixtures', '__snapshots__', 'doc', 'docs', 'vendor', 'dist'],
  ...['*.{test,spec}.*', 'test_*.py', '*_{test,spec}.*', '*.{md,rst,txt,adoc,snap,lock,sum}', '*-lock.*', '*.min.*'],
  ...['CHANGES*', 'CHANGELOG*', 'NEWS*', 'AUTHORS*', '.github'],
]);

/** Opens the history of `tip`, and gives that commit. */
export async function openHistory(dir: string, tip: string): Promise<{ repository: Repository; tip: Commit }> {
  const at = { cwd: dir, userConfig: true };
  const isFolder = statSync(dir, { throwIfNoEntry: false })?.isDirectory();
  if (!isFolder || (await tryGit(['rev-parse', '--git-dir'], at)).exitCode !== 0) {
    throw new UsageError(`${dir} is not a git repository.`, 'Give --repo a clone with its history.');
  }
  const sha = await resolveCommit(at, tip);
  const format = ['-z', '--format=%H%n%P%n%ct%n%B', '--no-show-signature', '--encoding=UTF-8'];
  const log = sha ? await git(['log', ...format, `--max-count=${MOST_COMMITS}`, sha, '--'], at) : '';
  const commits = new Map(
    log
      .split('\0')
      .filter(Boolean)
      .map(parseCommit)
      .map((commit) => [commit.sha, commit]),
  );
  const commit = commits.get(sha ?? '');
  if (!commit) throw new UsageError(`${dir} has no commit "${tip}".`, 'Check the name, and fetch the whole history.');
  return { repository: { at, commits }, tip: commit };
}

function parseCommit(record: string): Commit {
  const [sha = '', parents = '', time = '', ...lines] = record.split('\n');
  const message = lines.join('\n').trim();
  // A host's merge commit has the pull request's title after its own first line.
  const subject =
    message.replace(/^Merge (pull request #\d+ |branch '.*' into ').*\n\s*(?=\S)/, '').split('\n')[0] ?? '';
  return { sha, parents: parents.split(' ').filter(Boolean), time: Number(time), subject: subject.trim(), message };
}

export async function resolveCommit(at: GitOptions, name: string): Promise<string | undefined> {
  const { exitCode, stdout } = await tryGit(
    ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`],
    at,
  );
  return exitCode === 0 ? stdout.toString().trim() : undefined;
}

/** What a commit changed in the product's own code, against its first parent, without context lines. */
export async function codeChanges({ at }: Repository, { sha, parents: [parent] }: Commit): Promise<FilePatch[]> {
  if (!parent) return [];
  const options = ['-r', '-p', '-U0', '-M', '--no-ext-diff', '--no-textconv'];
  const patches = parsePatch(await git(['diff-tree', ...options, parent, sha], at));
  const isSubmodule = ({ hunks }: FilePatch): boolean => /^.Subproject commit /.test(hunks[0]?.lines[0] ?? '');
  return patches.filter((patch) => patch.hunks.length > 0 && !isAside(patch.path) && !isSubmodule(patch));
}

/** With a merge's own message, those of the commits that it brought. */
export async function messagesOf({ at, commits }: Repository, { sha, parents, message }: Commit): Promise<string> {
  if (parents.length < 2) return message;
  const merged = await git(['rev-list', '--max-count=20', '--no-merges', sha, `^${parents[0]}`, '--'], at);
  return [message, ...merged.split('\n').map((each) => commits.get(each)?.message ?? '')].join('\n\n');
}
