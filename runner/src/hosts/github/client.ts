import { Octokit } from '@octokit/rest';
import pRetry from 'p-retry';
import { type Clock, clip, EXIT, LuffyError, messageOf, systemClock } from '../../index.ts';
import { githubUrls } from './address.ts';

export type GitHub = Octokit;

export interface ClientOptions {
  /** Defaults to `GITHUB_TOKEN`, then `GH_TOKEN`. */
  token?: string;
  clock?: Clock;
  signal?: AbortSignal;
}

const RETRIES = 3;
const REQUEST_MS = 30_000;
const MAX_WAIT_MS = 5 * 60_000;

/** A request that GitHub refused or did not answer. Without an answer, `status` is 500. */
export class GitHubError extends LuffyError {
  override readonly exitCode: number;
  readonly status: number;
  /** Set when a rate limit was the cause. */
  readonly waitMs: number | null;

  constructor(route: string, failure: RequestFailure, now: number) {
    const status = failure.status ?? 500;
    const waitMs = rateLimitWait(failure, now);
    const answer = failure.response ? `answered ${status}` : 'did not answer';
    const detail = clip(
      failure.message
        .replace(/ - https?:\S+$/, '')
        .replace(/\s+/g, ' ')
        .trim(),
      300,
    );
    super(`GitHub ${answer} to ${route}${detail && ` (${detail})`}.`, remedyFor(status, waitMs));
    this.status = status;
    this.waitMs = waitMs;
    this.exitCode = waitMs === null && [401, 403, 404].includes(status) ? EXIT.badInput : EXIT.noAnswer;
  }
}

interface RequestFailure {
  message: string;
  status?: number;
  response?: { headers: Record<string, string | undefined> };
}

export function tokenFrom(env: NodeJS.ProcessEnv): string | undefined {
  return env.GITHUB_TOKEN?.trim() || env.GH_TOKEN?.trim() || undefined;
}

/**
 * Waits out rate limits, and repeats what is safe to repeat. A POST that ends in a server error may have been stored,
 * so it is never repeated blindly, as Octokit's retry plugin would: `createOnce` looks first.
 */
export function createGitHub(env: NodeJS.ProcessEnv, options: ClientOptions = {}): GitHub {
  const { token = tokenFrom(env), clock = systemClock, signal } = options;
  const urls = githubUrls(env);
  const silent = (): void => {};
  const github = new Octokit({
    auth: token,
    baseUrl: urls.api,
    userAgent: 'luffy',
    log: { debug: silent, info: silent, warn: silent, error: silent },
  });
  github.hook.wrap('request', (send, request) => {
    const isGraphql = request.url.endsWith('/graphql');
    const { pathname } = new URL(github.request.endpoint.parse(request).url);
    if (isGraphql) request.url = urls.graphql;
    const repeatable = isGraphql ? !/^\s*mutation/.test(String(request.query)) : request.method !== 'POST';
    const attempt = async (): Promise<Awaited<ReturnType<typeof send>>> => {
      const limit = AbortSignal.timeout(REQUEST_MS);
      request.request = { ...request.request, signal: signal ? AbortSignal.any([signal, limit]) : limit };
      try {
        const response = await send(request);
        // Octokit turns a body that breaks off into an empty one, which would read as "no comments".
        if (request.method === 'GET' && response.status === 200 && response.data === '') throw new Error('cut short');
        return response;
      } catch (error) {
        signal?.throwIfAborted();
        const failure = { ...(error as RequestFailure), message: messageOf(error) };
        throw new GitHubError(`${request.method} ${pathname}`, failure, clock.now());
      }
    };
    return pRetry(attempt, {
      retries: RETRIES,
      minTimeout: 0,
      shouldRetry: async ({ error, attemptNumber }) => {
        if (!(error instanceof GitHubError)) return false;
        const wait = error.waitMs ?? (repeatable && error.status >= 500 ? backoff(attemptNumber) : Infinity);
        if (wait <= MAX_WAIT_MS) await clock.sleep(wait, signal);
        return wait <= MAX_WAIT_MS;
      },
    });
  });
  return github;
}

/** Creates a thing exactly once: after a server error, `find` tells whether it was stored all the same. */
export async function createOnce<T>(create: () => Promise<T>, find: () => Promise<T | undefined>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await create();
    } catch (error) {
      if (!(error instanceof GitHubError && error.status >= 500)) throw error;
      await systemClock.sleep(backoff(attempt));
      const stored = await find();
      if (stored !== undefined) return stored;
      if (attempt === RETRIES) throw error;
    }
  }
}

/** Whether GitHub refused with one of these statuses, for a reason other than a rate limit. */
export function isRefusal(error: unknown, ...statuses: number[]): error is GitHubError {
  return error instanceof GitHubError && error.waitMs === null && statuses.includes(error.status);
}

function backoff(attempt: number): number {
  return 250 * 3 ** (attempt - 1);
}

// https://docs.github.com/rest/using-the-rest-api/rate-limits-for-the-rest-api#exceeding-the-rate-limit
function rateLimitWait({ status, message, response }: RequestFailure, now: number): number | null {
  if (!response || (status !== 403 && status !== 429)) return null;
  const { 'retry-after': after, 'x-ratelimit-remaining': remaining, 'x-ratelimit-reset': reset } = response.headers;
  if (Number(after) >= 0) return Number(after) * 1000;
  if (remaining === '0' && Number(reset) > 0) return Math.max(0, Number(reset) * 1000 - now) + 1000;
  return status === 429 || /rate limit|abuse/i.test(message) ? 60_000 : null;
}

function remedyFor(status: number, waitMs: number | null): string {
  if (waitMs !== null) return `This is a rate limit: try again in ${Math.ceil(waitMs / 60_000)} min.`;
  if (status === 401) return 'Set GITHUB_TOKEN to a valid token.';
  if (status === 403) return 'Give the token the permission for it.';
  if (status === 404) return 'Check the name, and that GITHUB_TOKEN may read the repository.';
  return status >= 500 ? 'Try again later.' : '';
}
