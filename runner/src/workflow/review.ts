import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { installEngine, loadEngine } from '../adapters/index.ts';
import { listComments, nameOf, priorOf, readPull, sourceOf, WORKFLOW_LOGIN } from '../hosts/github/index.ts';
import { type Preloaded, preload, proposeMemory } from '../hub/index.ts';
import * as core from '../index.ts';
import { renderTracePage } from '../pages/index.ts';
import { ERROR_FILE } from './handover.ts';
import { readInputs } from './inputs.ts';
import { type Granted, readGranted } from './request.ts';
import type { Step } from './step.ts';

type Log = (line: string) => void;

/** A step of its own, so that an installer never runs beside the model key. */
export function installChosenEngine(step: Step): Promise<number> {
  return withDebugBundle(step, async ({ settings }, onProgress) => {
    await installEngine(settings.engine, { env: step.env, onProgress });
    return core.EXIT.done;
  });
}

/** Reviews, and leaves the trace for `publish`. It writes nothing to GitHub. */
export function runReview(step: Step): Promise<number> {
  return withDebugBundle(step, async (request, onProgress) => {
    const { env, clock, signal } = step;
    const transport = transportFor(env);
    const job = await jobFor(step, request);
    step.output({ started: 'true' });
    const { review } = await core.review(job, {
      ...{ transport, sandbox: core.bubblewrap(), clock, signal, onProgress },
      loadEngine: (name) => loadEngine(name, env),
      proposeMemory: proposeMemory(job.memory?.text ?? ''),
    });
    try {
      core.writeAtomically(join(review.trace, 'trace.html'), renderTracePage(review.trace));
    } catch (error) {
      step.annotate('warning', `The trace has no page: ${core.messageOf(error)}`);
    }
    if (review.error) step.annotate('error', review.error);
    // Only a failure is worth paying for again when the failed jobs are re-run.
    return review.status === 'failed' ? core.EXIT.noAnswer : core.EXIT.done;
  });
}

function transportFor(env: NodeJS.ProcessEnv): core.Transport {
  try {
    return core.transportFromEnv(env);
  } catch (error) {
    const cause = core.messageOf(error).split(/(?<=\.) /)[0] ?? '';
    throw new core.UsageError(cause, 'Check the `api-key` secret and the `base-url` input of the calling workflow.');
  }
}

async function jobFor(step: Step, request: Granted): Promise<core.ReviewJob> {
  const { env, github } = step;
  const { pull, command } = request;
  if (command.name !== 'review') throw new core.UsageError('No review was asked for.');
  const { hub, budget, prompts, settings } = readInputs(step);
  const [{ change }, source, comments, remembered] = await Promise.all([
    readPull(github, pull),
    sourceOf(github, env, pull, request),
    listComments(github, pull),
    hub ? preload(hub, { repository: nameOf(pull), budget }) : ({ notices: [] } as Preloaded),
  ]);
  const { prior, notices } = priorOf(comments, [WORKFLOW_LOGIN]);
  return {
    ...remembered,
    ...{ change, settings, prior, full: command.full, focus: command.focus },
    source: { ...source, cache: core.cacheFromEnv(env) },
    prompts: prompts ? { basePath: prompts } : undefined,
    execGranted: command.run === request.head,
    notices: [...notices, ...remembered.notices],
    run: { id: step.variable('GITHUB_RUN_ID'), attempt: Number(step.variable('GITHUB_RUN_ATTEMPT')) },
    outDir: step.folder('trace'),
    secrets: step.secrets,
  };
}

/** Keeps the log and the circumstances, and hands an error that leaves no trace on to `publish`. */
async function withDebugBundle(step: Step, work: (request: Granted, log: Log) => Promise<number>): Promise<number> {
  const request = readGranted(step);
  const { LUFFY_INPUTS = '', RUNNER_ENVIRONMENT, ImageOS } = step.env;
  const machine = { luffy: core.version(), node: process.version, arch: process.arch, RUNNER_ENVIRONMENT, ImageOS };
  const circumstances = { request, inputs: core.tryParseJson(LUFFY_INPUTS), machine };
  core.writeAtomically(join(step.folder('debug'), 'run.json'), core.toJson(step.redact(circumstances)));
  const keep: Log = (line) => {
    appendFileSync(join(step.folder('debug'), 'run.log'), `${new Date().toISOString()} ${step.redact(line)}\n`);
  };
  try {
    return await work(request, (line) => {
      step.log(line);
      keep(line);
    });
  } catch (error) {
    keep(String((error as Error).stack));
    core.writeAtomically(join(step.folder('trace'), ERROR_FILE), step.redact(core.messageOf(error)));
    throw error;
  }
}
