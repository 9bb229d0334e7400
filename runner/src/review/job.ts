import type { ReviewEngine } from '../engines/types.ts';
import type { Settings } from '../formats/config.ts';
import type { MemoryNote } from '../formats/memory.ts';
import type { FindingState, Review } from '../formats/review.ts';
import type { Change } from '../formats/trace.ts';
import type { Transport } from '../gateway/types.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { Clock } from '../system/clock.ts';

/** With no `head`, the working tree. With no `base`, the default branch. */
export interface LocalSource {
  kind: 'local';
  dir: string;
  base?: string;
  head?: string;
}

/** `base` and `head` are commit SHAs, pinned by the caller. */
export interface RemoteSource {
  kind: 'remote';
  url: string;
  token?: string;
  base: string;
  head: string;
  /** Saves deepening the history to find it. */
  mergeBase?: string;
  /** Keeps fetched objects between reviews. */
  cache?: { dir: string; megabytes: number };
}

/** Plain data: the core knows nothing of GitHub or the hub. */
export interface ReviewJob {
  source: LocalSource | RemoteSource;
  /** A local change takes a missing title and description from its commits. */
  change?: Partial<Change>;
  /** Overrides `.luffy.yml`, which is read from `base`. */
  settings?: Partial<Settings>;
  /** Overrides single built-in prompt files: a folder here, or one in the repository's base. */
  prompts?: { dir: string } | { basePath: string };
  /** A maintainer let this head run although it comes from a fork or a bot. */
  execGranted?: boolean;
  /** A maintainer's sentence on what to look at. It implies `full`. */
  focus?: string;
  /** Review the whole change, even if `prior` covers some of it. */
  full?: boolean;
  prior?: FindingState;
  /** `text` is kept as `memory-before.md`; of `notes`, those that bear on the changed paths are sent. */
  memory?: { text: string; notes: MemoryNote[] };
  /** Warnings from around the core, for the review to show. */
  notices?: string[];
  /** Ends the review as failed before any model call, with this cause and remedy. */
  refusal?: string;
  run?: { id: string; attempt: number };
  /** The folder that receives the trace folder. */
  outDir: string;
  /** Kept out of the trace, the review and the model's requests. */
  secrets?: string[];
}

export interface Services {
  transport: Transport;
  sandbox: Sandbox;
  clock: Clock;
  /** Finds an engine other than `agent` and `single`; throws a `UsageError` if it is not installed. */
  loadEngine?: (name: Settings['engine']) => Promise<ReviewEngine>;
  /** Gives `memory-after.md`, a proposal that the trace keeps. */
  proposeMemory?: (review: Review, change: Change) => string;
  onProgress?: (line: string) => void;
  signal?: AbortSignal;
}

export interface ReviewOutcome {
  review: Review;
  /** For the next review of this change. The trace keeps it as `state.json`. */
  state: FindingState;
  /** As they applied, after `.luffy.yml`. */
  settings: Settings;
}
