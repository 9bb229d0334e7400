import { withOverrides } from '../context/base-files.ts';
import type { Settings } from '../formats/config.ts';
import type { Review } from '../formats/review.ts';
import type { Change } from '../formats/trace.ts';
import type { Gateway } from '../gateway/gateway.ts';
import { LimitError } from '../gateway/types.ts';
import { createRedactor, type Redactor } from '../system/redact.ts';
import { TraceWriter } from '../trace/writer.ts';
import { Activity } from './activity.ts';
import type { ReviewJob, Services } from './job.ts';

/** What one review has gathered so far, so that a failure at any stage can still be reported in full. */
export class Run {
  readonly job: ReviewJob;
  readonly services: Services;
  readonly secrets: string[];
  readonly redact: Redactor;
  readonly trace: TraceWriter;
  readonly notices: string[];
  readonly activity = new Activity((line) => this.report(line));
  /** Aborts at the time limit and on interruption. */
  readonly signal: AbortSignal;
  readonly startedAt: number;
  change: Change;
  settings: Settings;
  checked: Pick<Review['checked'], 'scope' | 'since' | 'executed'> = { scope: 'full', since: null, executed: false };
  gateway: Gateway | undefined;
  readonly #stop = new AbortController();
  readonly #cleanups: (() => Promise<void>)[] = [];
  readonly #realStart = performance.now();
  #timer: NodeJS.Timeout | undefined;

  constructor(job: ReviewJob, services: Services) {
    this.job = job;
    this.services = services;
    this.settings = withOverrides({}, job.settings);
    this.startedAt = services.clock.now();
    this.secrets = [job.secrets ?? [], (job.source.kind === 'remote' && job.source.token) || []].flat();
    this.redact = createRedactor(this.secrets);
    this.trace = new TraceWriter(job, this.settings, services.clock, this.redact);
    this.notices = [...(job.notices ?? [])];
    this.signal = AbortSignal.any([this.#stop.signal, services.signal ?? []].flat());
    this.change = this.describe({});
    this.trace.write('memory-before.md', job.memory?.text ?? '');
    this.apply(this.settings);
  }

  /** The job's account of the change wins over the source's own. */
  describe(fallback: Partial<Change>): Change {
    const given: Partial<Change> = this.job.change ?? {};
    this.change = {
      repository: given.repository ?? fallback.repository ?? null,
      number: given.number ?? null,
      title: given.title ?? fallback.title ?? '',
      description: given.description ?? fallback.description ?? '',
      author: given.author ?? null,
      url: given.url ?? null,
      private: given.private ?? null,
      origin: given.origin ?? (this.job.source.kind === 'local' ? 'local' : 'fork'),
    };
    this.trace.write('pr.json', this.change);
    return this.change;
  }

  apply(settings: Settings): void {
    this.settings = settings;
    this.trace.update({ engine: settings.engine, model: settings.model, repo: this.change.repository });
    const seconds = settings['max-seconds'];
    const error = new LimitError(`The review reached max-seconds (${seconds}).`, 'Raise it, or choose a faster model.');
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#stop.abort(error), seconds * 1000 - (performance.now() - this.#realStart));
  }

  report(line: string): void {
    this.trace.log(line);
    this.services.onProgress?.(this.redact(line));
  }

  onEnd(cleanup: () => Promise<void>): void {
    this.#cleanups.unshift(cleanup);
  }

  async end(): Promise<void> {
    clearTimeout(this.#timer);
    this.#stop.abort(new LimitError('The review has ended.'));
    await this.gateway?.settled();
    for (const cleanup of this.#cleanups) await cleanup();
  }
}
