import { type Briefing, firstMessage } from '../context/first-message.ts';
import { type Part, type PartLimits, planParts } from '../context/parts.ts';
import type { ReviewEngine } from '../engines/types.ts';
import { createProver } from '../findings/prove.ts';
import { keepProven, mergeParts } from '../findings/reconcile.ts';
import type { Finding } from '../formats/finding.ts';
import type { Assessment, FileCoverage, Submission } from '../formats/review.ts';
import { Gateway } from '../gateway/gateway.ts';
import { builtInPrice } from '../gateway/prices.ts';
import type { ModelInfo } from '../gateway/types.ts';
import { formatCost } from '../render/format.ts';
import { messageOf } from '../system/errors.ts';
import { createRedactor } from '../system/redact.ts';
import { plural } from '../system/text.ts';
import type { ChangedFile } from '../workspace/changes.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Execution } from './execution.ts';
import type { Run } from './run.ts';

/** The diff may take this share of the budget and of a context; the rest is for looking around and answering. */
const DIFF_SHARE = 0.45;
const BYTES_PER_TOKEN = 2.5;
const MIN_STEPS_A_PART = 3;

export interface Consultation {
  assessment: Assessment;
  findings: Finding[];
  claimedFixed: string[];
  coverage: FileCoverage[];
  cutShort: boolean;
}

export interface Request {
  engine: ReviewEngine;
  workspace: Workspace;
  execution: Execution;
  briefing: Briefing;
  files: ChangedFile[];
  model: ModelInfo;
}

/** Has the engine review each part of the change, in parallel and within the one budget, and proves what it says. */
export async function consult(
  run: Run,
  { engine, workspace, execution, briefing, files, model }: Request,
): Promise<Consultation> {
  const { settings, activity, signal } = run;
  const gateway = openGateway(run, model);
  const parts = planParts(files, partLimits(run, gateway, model));
  const messages = parts.map((part) => firstMessage(briefing, part, parts));
  run.trace.write('context.md', `${messages.map(({ context }) => context).join('\n\n---\n\n')}\n`);
  const split = parts.length > 1 ? ` in ${parts.length} parts` : '';
  run.report(`reviewing ${plural(files.length, 'file')}${split} with ${settings.model} (${settings.engine})`);
  const prove = createProver(workspace, execution.canRun ? execution.sandbox : null);

  const conversations = parts.map((_, index) =>
    gateway.conversation(parts.length > 1 ? `part-${index + 1}` : 'review'),
  );
  const shared = { ...execution, workspace, prompts: briefing.prompts, settings, activity, signal };
  const reviewPart = async (part: Part, index: number): Promise<{ submission: Submission; findings: Finding[] }> => {
    const conversation = conversations[index] as ReturnType<Gateway['conversation']>;
    const checked: Finding[] = [];
    const check: typeof prove = async (claims) => {
      if (claims.length > 0) run.report(`  proving ${plural(claims.length, 'finding')}`);
      const findings = await prove(claims);
      checked.push(...findings);
      return findings;
    };
    const patch = part.files.map((file) => file.patch).join('');
    const job = {
      ...shared,
      ...(messages[index] as ReturnType<typeof firstMessage>),
      patch,
      check,
      model: conversation,
    };
    const submission = await engine.run(job);
    return { submission, findings: keepProven(await prove(submission.findings), checked) };
  };
  const running = Promise.allSettled(parts.map(reviewPart));
  void workspace.prefetch();
  const results = await running;

  const answers = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  const failures = results.map((result) => (result.status === 'rejected' ? result.reason : undefined));
  if (answers.length === 0) throw signal.aborted ? signal.reason : failures[0];
  for (const cause of new Set(failures.filter(Boolean).map(messageOf)))
    run.notices.push(`A part of the review failed: ${cause}`);
  if (activity.hurried) run.notices.push('A limit was near, so the model was asked to conclude with what it had.');
  if (signal.aborted) run.notices.push(`Some proofs may not have run. ${messageOf(signal.reason)}`);
  return {
    assessment: mergeAssessments(answers.map(({ submission }) => submission)),
    findings: mergeParts(answers.map(({ findings }) => findings)),
    cutShort: signal.aborted,
    claimedFixed: answers.flatMap(({ submission }) => submission.resolved),
    coverage: parts.flatMap((part, index) => coverageOf(run, part, failures[index] !== undefined)),
  };
}

function openGateway(run: Run, model: ModelInfo): Gateway {
  const { settings, services, signal, startedAt } = run;
  const price = settings.prices[settings.model] ?? model.price ?? builtInPrice(settings.model);
  const gateway: Gateway = new Gateway({
    ...{ transport: services.transport, clock: services.clock, settings, signal, startedAt, price },
    contextTokens: model.contextTokens,
    redact: createRedactor(run.secrets, { knownOnly: true }),
    onTurn(turn) {
      run.trace.addTurn(turn);
      const { cost_usd, total_tokens } = gateway.usage;
      const spend =
        cost_usd === null ? 'cost unknown' : `${formatCost(cost_usd)} of ${formatCost(settings['max-cost'])}`;
      const failure = turn.error ? [turn.error] : [];
      run.report(
        [`step ${turn.step}/${settings['max-steps']}`, plural(total_tokens, 'token'), spend, ...failure].join(' · '),
      );
    },
  });
  run.gateway = gateway;
  return gateway;
}

function partLimits({ settings }: Run, { ledger }: Gateway, { contextTokens = Infinity }: ModelInfo): PartLimits {
  const bytesFor = (tokens: number): number => tokens * DIFF_SHARE * BYTES_PER_TOKEN;
  return {
    partBytes: Math.min(settings['max-diff-bytes'], bytesFor(contextTokens)),
    totalBytes: bytesFor(ledger.available / ledger.worstCase(1, 0)),
    parts: Math.max(1, Math.min(settings['max-parts'], Math.floor(settings['max-steps'] / MIN_STEPS_A_PART))),
  };
}

function coverageOf({ activity }: Run, { files, unsent }: Part, failed: boolean): FileCoverage[] {
  if (failed)
    return [...files, ...unsent].map(({ path }) => ({
      path,
      state: 'skipped',
      reason: 'its part of the review failed',
    }));
  const reasons = {
    full: null,
    partial: 'over the diff cap, and read in part',
    skipped: 'over the diff cap, and not read',
  };
  return [
    ...files.map(({ path }): FileCoverage => ({ path, state: 'full', reason: null })),
    ...unsent.map((file) => {
      const state = activity.coverageOf(file);
      return { path: file.path, state, reason: file.content === 'oversized' ? 'too large to diff' : reasons[state] };
    }),
  ];
}

/** The part with the most to object to speaks first, and sets the score. */
function mergeAssessments(submissions: Submission[]): Assessment {
  const parts = submissions.toSorted((a, b) => (a.score ?? 100) - (b.score ?? 100));
  const all = (key: Exclude<keyof Assessment, 'score' | 'effort'>): string[] => [
    ...new Set(parts.flatMap((part) => part[key] ?? [])),
  ];
  const text = (key: 'security' | 'tests_and_risk'): string | undefined => all(key).join('\n\n') || undefined;
  const list = (key: 'walkthrough' | 'suggestions' | 'notes'): string[] | undefined =>
    all(key).length > 0 ? all(key) : undefined;
  const efforts = parts.flatMap(({ effort }) => effort ?? []);
  return {
    summary: all('summary').join('\n\n'),
    confidence: (['low', 'medium', 'high'] as const).find((level) => all('confidence').includes(level)) ?? null,
    score: parts.find(({ score }) => score !== null)?.score ?? null,
    effort: efforts.length > 0 ? Math.max(...efforts) : null,
    walkthrough: list('walkthrough'),
    security: text('security'),
    suggestions: list('suggestions'),
    tests_and_risk: text('tests_and_risk'),
    notes: list('notes'),
  };
}
