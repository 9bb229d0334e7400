import { EMPTY_STATE } from '../findings/state.ts';
import { deriveVerdict, isShown } from '../findings/verdict.ts';
import type { FindingState, Review } from '../formats/review.ts';
import { NO_USAGE } from '../gateway/ledger.ts';
import { LuffyError, messageOf, UsageError } from '../system/errors.ts';
import { type Examination, examine, NO_ASSESSMENT } from './examine.ts';
import type { ReviewJob, ReviewOutcome, Services } from './job.ts';
import { Run } from './run.ts';

/** Throws a `UsageError` for bad input. Any other failure is a status with a sealed trace, and never a verdict. */
export async function review(job: ReviewJob, services: Services): Promise<ReviewOutcome> {
  const run = new Run(job, services);
  const prior = job.prior ?? EMPTY_STATE;
  let examination: Examination | undefined;
  let failure: unknown;
  try {
    examination = await examine(run);
  } catch (error) {
    failure = run.signal.aborted ? run.signal.reason : error;
    if (!(failure instanceof LuffyError) && failure instanceof Error) run.trace.log(failure.stack ?? '');
  }
  await run.end();
  if (failure instanceof UsageError && run.trace.discardIfUnused()) throw new UsageError(run.redact(failure.message));

  const carried = prior.findings.map((finding) => ({ ...finding, carried: true }));
  const { assessment, findings, coverage } = examination ?? {
    assessment: NO_ASSESSMENT,
    findings: carried,
    coverage: [],
  };
  const complete = examination?.complete === true;
  const { activity, settings, trace } = run;
  const { base_sha: base, head_sha: head, trace_id } = trace.meta;
  const result: Review = run.redact({
    schema_version: 1,
    status: !examination ? 'failed' : complete ? 'complete' : 'partial',
    verdict: examination ? deriveVerdict(findings, complete) : null,
    error: examination ? null : messageOf(failure),
    ...assessment,
    findings: findings.filter(({ state }) => state !== 'resolved'),
    resolved: findings.filter(({ state }) => state === 'resolved'),
    coverage,
    notices: run.notices,
    checked: {
      ...run.checked,
      files_read: [...activity.filesRead].sort(),
      searches: activity.searches,
      commands: activity.commands,
    },
    ...{ base, head, engine: settings.engine, model: settings.model },
    usage: run.gateway?.usage ?? NO_USAGE,
    seconds: trace.seconds,
    trace: trace.dir,
    trace_id,
  });
  const state: FindingState = run.redact({
    schema_version: 1,
    findings: findings.filter(isShown),
    reviewed: complete && head && base ? { head, base, executed: run.checked.executed, assessment } : prior.reviewed,
  });
  trace.write('memory-after.md', services.proposeMemory?.(result, run.change) ?? job.memory?.text ?? '');
  trace.seal(result, state);
  return { review: result, state, settings };
}
