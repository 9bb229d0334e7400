import { rm } from 'node:fs/promises';
import pLimit from 'p-limit';
import { LuffyError } from '../system/errors.ts';
import { removeTree } from '../system/files.ts';
import { runProcess } from '../system/process.ts';

/** A real copy, never hard links: a write would reach the original. */
export async function copyTree(from: string, to: string, signal?: AbortSignal): Promise<void> {
  const { exitCode, stderr } = await runProcess(['cp', '-a', '--reflink=auto', '-T', from, to], { signal });
  signal?.throwIfAborted();
  if (exitCode !== 0) throw new LuffyError(`A work tree could not be copied: ${stderr}`, 'Check the space in TMPDIR.');
}

/** Stands in for an overlay: one copy of a tree, put back after each use by undoing what changed. */
export class RestoredCopy {
  readonly #original: string;
  readonly #dir: string;
  readonly #signal: AbortSignal | undefined;
  readonly #oneAtATime = pLimit(1);
  #clean: string | null = null;

  constructor(original: string, signal?: AbortSignal) {
    this.#original = original;
    this.#dir = `${original}.live`;
    this.#signal = signal;
  }

  use<T>(work: (dir: string) => Promise<T>): Promise<T> {
    return this.#oneAtATime(async () => {
      if (!(await this.#undo().catch(() => false))) {
        await removeTree(this.#dir);
        await copyTree(this.#original, this.#dir, this.#signal);
        this.#clean = await this.#list();
      }
      return work(this.#dir);
    });
  }

  /** A command can set a file's modification time, but neither its inode nor its change time. */
  async #list(): Promise<string | null> {
    const formats = ['-type', 'd', '-printf', 'd%i:%m %P\\0', '-o', '-printf', 'f%i:%C@ %P\\0'];
    const { exitCode, stdout } = await runProcess(['find', this.#dir, ...formats], { signal: this.#signal });
    return exitCode === 0 ? stdout.toString() : null;
  }

  async #undo(): Promise<boolean> {
    const now = this.#clean === null ? null : await this.#list();
    if (now === null || this.#clean === null) return false;
    if (now === this.#clean) return true;
    const [before, after] = [this.#clean, now].map((listing) => new Set(listing.split('\0'))) as [
      Set<string>,
      Set<string>,
    ];
    const pathsOnlyIn = (rows: Set<string>, others: Set<string>): string[] =>
      [...rows].filter((row) => !others.has(row)).map((row) => row.slice(row.indexOf(' ') + 1));
    const [damaged, foreign] = [pathsOnlyIn(before, after), pathsOnlyIn(after, before)];
    // The root itself, and names that are not UTF-8, cannot be mended by path.
    if ([...damaged, ...foreign].some((path) => path === '' || path.includes('\ufffd'))) return false;
    for (const path of foreign) await rm(`${this.#dir}/${path}`, { recursive: true, force: true });
    if (damaged.length === 0) return true;
    const copy = ['xargs', '-0', 'cp', '-a', '--parents', '--remove-destination', '-t', this.#dir, '--'];
    const { exitCode } = await runProcess(copy, { cwd: this.#original, input: damaged.join('\0') });
    this.#clean = await this.#list();
    return exitCode === 0;
  }
}
