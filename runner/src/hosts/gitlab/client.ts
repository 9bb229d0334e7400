import pRetry from 'p-retry';
import * as z from 'zod';
import { type Clock, clip, describeIssues, EXIT, LuffyError, messageOf, tryParseJson } from '../../index.ts';

export interface GitLabOptions {
  url: string;
  token: string;
  clock: Clock;
  signal: AbortSignal;
}

const RETRIES = 3;
const REQUEST_MS = 30_000;
const MAX_WAIT_MS = 5 * 60_000;
const REMEDIES: Record<number, string> = {
  401: 'Set a valid token.',
  403: 'Give the token the api and write_repository scopes, and the Developer role.',
  404: "Check the project's path and the number, and that the token may read it.",
};

/** A request that GitLab refused or did not answer. Without an answer, `status` is 500. */
export class GitLabError extends LuffyError {
  override readonly exitCode: number;
  readonly status: number;
  /** Set when a rate limit was the cause. */
  readonly waitMs: number | null;

  constructor(route: string, detail: string, response: Response | null, now: number) {
    const status = response?.status ?? 500;
    const waitMs = response?.status === 429 ? rateLimitWait(response.headers, now) : null;
    const remedy =
      waitMs !== null
        ? `This is a rate limit: try again in ${Math.ceil(waitMs / 60_000)} min.`
        : (REMEDIES[status] ?? (status >= 500 ? 'Try again later.' : "Check the project's url and path."));
    const answer = response ? `answered ${status}` : 'did not answer';
    super(`GitLab ${answer} to ${route} (${clip(detail.replace(/\s+/g, ' ').trim(), 200)}).`, remedy);
    this.status = status;
    this.waitMs = waitMs;
    this.exitCode = status in REMEDIES ? EXIT.badInput : EXIT.noAnswer;
  }
}

/** Every answer is checked against a schema, so that a proxy's page or a cut body never reads as an empty list. */
export class GitLab {
  readonly server: string;
  readonly #options: GitLabOptions;

  constructor(options: GitLabOptions) {
    this.server = options.url.replace(/\/+$/, '');
    this.#options = options;
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.#request(path, schema)).data;
  }

  /** Null for a 404. */
  find<T>(path: string, schema: z.ZodType<T>): Promise<T | null> {
    return this.get(path, schema).catch((error) => {
      if (error instanceof GitLabError && error.status === 404) return null;
      throw error;
    });
  }

  async list<T>(path: string, item: z.ZodType<T>, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = [];
    for (let page: string | null = '1'; page; ) {
      const search: URLSearchParams = new URLSearchParams({ ...query, per_page: '100', page });
      const { data, headers } = await this.#request(`${path}?${search}`, z.array(item));
      items.push(...data);
      page = headers.get('x-next-page');
    }
    return items;
  }

  async post(path: string, body: object): Promise<void> {
    await this.#request(path, z.unknown(), JSON.stringify(body));
  }

  #request<T>(path: string, schema: z.ZodType<T>, body?: string): Promise<{ data: T; headers: Headers }> {
    const { token, clock, signal } = this.#options;
    const method = body === undefined ? 'GET' : 'POST';
    const failure = (detail: string, response: Response | null): GitLabError =>
      new GitLabError(`${method} ${path.split('?')[0]}`, detail, response, clock.now());
    const unanswered = (error: Error): never => {
      signal.throwIfAborted();
      throw failure(messageOf(error.cause ?? error), null);
    };
    const attempt = async (): Promise<{ data: T; headers: Headers }> => {
      const response = await fetch(`${this.server}/api/v4${path}`, {
        method,
        body,
        headers: { 'private-token': token, 'content-type': 'application/json', 'user-agent': 'luffy' },
        // fetch would carry this header along to another server.
        redirect: 'manual',
        signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS)]),
      }).catch(unanswered);
      const text = await response.text().catch(unanswered);
      if (!response.ok) throw failure(text || response.statusText, response);
      const result = schema.safeParse(tryParseJson(text));
      if (!result.success) throw failure(`an unexpected body: ${describeIssues(result.error, schema)}`, response);
      return { data: result.data, headers: response.headers };
    };
    return pRetry(attempt, {
      retries: RETRIES,
      minTimeout: 0,
      shouldRetry: async ({ error, attemptNumber }) => {
        if (!(error instanceof GitLabError)) return false;
        const wait =
          error.waitMs ?? (method === 'GET' && error.status >= 500 ? 250 * 3 ** (attemptNumber - 1) : Infinity);
        if (wait <= MAX_WAIT_MS) await clock.sleep(wait, signal);
        return wait <= MAX_WAIT_MS;
      },
    });
  }
}

function rateLimitWait(headers: Headers, now: number): number {
  const [after = 0, reset = 0] = ['retry-after', 'ratelimit-reset'].map((name) => Number(headers.get(name)));
  if (after > 0) return after * 1000;
  return reset > 0 ? Math.max(0, reset * 1000 - now) + 1000 : 60_000;
}
