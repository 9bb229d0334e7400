import { readBaseFiles } from '../context/base-files.ts';
import { selectNotes } from '../context/memory.ts';
import { skipReasons } from '../context/skip-rules.ts';
import { BUILT_IN_ENGINES } from '../engines/loop.ts';
import type { ReviewEngine } from '../engines/types.ts';
import { relocate, revisit } from '../findings/earlier.ts';
import { reconcile } from '../findings/reconcile.ts';
import { isOpen } from '../findings/verdict.ts';
import type { Finding } from '../formats/finding.ts';
import type { Assessment, FileCoverage } from '../formats/review.ts';
import { LuffyError, UsageError } from '../system/errors.ts';
import { plural } from '../system/text.ts';
import { openWorkspace, type Workspace } from '../workspace/workspace.ts';
import { consult } from './consult.ts';
import { startExecution } from './execution.ts';
import type { Run } from './run.ts';
import { chooseScope } from './scope.ts';

/** Past this, fetching the whole tree for search and the sandbox takes longer than a review should. */
const MAX_REMOTE_FILES = 250_000;
export const NO_ASSESSMENT: Assessment = { summary: '', confidence: null, score: null, effort: null };

export interface Examination {
  assessment: Assessment;
  /** Every finding, the resolved ones included. */
  findings: Finding[];
  coverage: FileCoverage[];
  complete: boolean;
}

/** The stages of a review, in order: workspace, scope, sandbox, stored repros, engine, proof. */
export async function examine(run: Run): Promise<Examination> {
  const { job, services, trace, signal } = run;
  if (job.refusal) throw new LuffyError(job.refusal);
  const workspace = await trace.timed('workspace', () => openWorkspace(job.source, { signal, outDir: job.outDir }));
  run.onEnd(async () => {
    run.notices.push(...workspace.origin.notices);
    await workspace.close();
  });
  run.describe(workspace.origin.description);
  trace.update({ base_sha: workspace.base, head_sha: workspace.head });
  trace.write('pr.diff', workspace.files.map((file) => file.patch).join(''));

  const [baseFiles, tree] = await Promise.all([readBaseFiles(workspace, job), workspace.list('head')]);
  run.apply(baseFiles.settings);
  run.notices.push(...baseFiles.notices);
  if (job.source.kind === 'remote' && tree.length > MAX_REMOTE_FILES) {
    run.apply({ ...run.settings, engine: 'single', exec: 'off' });
    run.notices.push(
      `The repository has over ${plural(MAX_REMOTE_FILES, 'file')}, so the \`single\` engine read the diff alone.`,
    );
    workspace.prefetch = async () => {};
  }
  const engine = await chooseEngine(run);
  const [skipped, { files: inScope, ...scope }] = await Promise.all([
    skipReasons(workspace, baseFiles),
    chooseScope(run, workspace),
  ]);
  const files = inScope.filter(({ path }) => !skipped.has(path));
  const last = job.prior?.reviewed;
  run.checked = { ...scope, executed: scope.scope === 'unchanged' && last?.executed === true };
  const coverageWith = (reviewed: FileCoverage[]): FileCoverage[] =>
    listCoverage(workspace, skipped, reviewed, scope.since);

  const known = await Promise.all(
    (job.prior?.findings ?? []).map((finding) => relocate(workspace, finding, [...inScope, ...workspace.files])),
  );
  if (scope.scope === 'unchanged' || (files.length === 0 && !known.some(isOpen))) {
    const summary =
      workspace.files.length === 0
        ? 'The change is empty.'
        : 'Every changed file is skipped by rule, so none was reviewed.';
    if (scope.since)
      run.notices.push(`Nothing to review has changed since \`${scope.since.slice(0, 7)}\`, so no model was called.`);
    return {
      assessment: scope.since && last ? last.assessment : { ...NO_ASSESSMENT, summary },
      findings: known,
      coverage: coverageWith([]),
      complete: true,
    };
  }

  const [execution, model] = await Promise.all([
    trace.timed('sandbox', () => startExecution(run, workspace, engine.needsSandbox === true)),
    services.transport.describe(run.settings.model),
  ]);
  run.checked.executed = execution.canRun;
  const lab = execution.canRun ? execution.sandbox : null;
  const earlier = await trace.timed('stored_repros', () =>
    Promise.all(known.map((finding) => revisit(workspace, lab, finding))),
  );
  const memory = selectNotes(
    job.memory?.notes ?? [],
    files.flatMap(({ path, oldPath }) => [path, oldPath]),
  );
  if (memory.rulesLeftOut > 0)
    run.notices.push(`${plural(memory.rulesLeftOut, 'rule')} in memory did not fit the prompt.`);
  const briefing = {
    ...baseFiles,
    ...{ change: run.change, focus: job.focus, memory: memory.notes, skipped, setup: execution.steps },
    earlier: earlier.filter(({ state, resolution }) => state !== 'resolved' || resolution?.commit === workspace.head),
    tree: tree.map(({ path }) => path),
    incremental: scope.scope === 'incremental',
  };
  const answer = await trace.timed('engine', () =>
    consult(run, { engine, workspace, execution, briefing, files, model }),
  );
  if (job.source.kind === 'remote' && job.source.cache) await workspace.prefetch();
  services.signal?.throwIfAborted();

  const coverage = coverageWith(answer.coverage);
  const round = { fresh: answer.findings, head: workspace.head };
  // Past the time limit, a proof that was cut short may have cost a finding its block.
  const complete = !answer.cutShort && coverage.every(({ state, by_rule }) => state === 'full' || by_rule);
  if (complete) {
    const claimedFixed = last?.head === workspace.head ? [] : answer.claimedFixed;
    return { ...answer, complete, coverage, findings: reconcile({ ...round, earlier, claimedFixed }) };
  }
  // A partial review resolves nothing.
  const unresolved = earlier.map((finding, index) =>
    finding.state === 'resolved' ? (known[index] as Finding) : finding,
  );
  return { ...answer, complete, coverage, findings: reconcile({ ...round, earlier: unresolved, claimedFixed: [] }) };
}

async function chooseEngine({ settings, services }: Run): Promise<ReviewEngine> {
  const engine = BUILT_IN_ENGINES[settings.engine] ?? (await services.loadEngine?.(settings.engine));
  if (!engine) throw new UsageError(`The ${settings.engine} engine is not available here.`, 'Choose agent or single.');
  return engine;
}

function listCoverage(
  workspace: Workspace,
  skipped: Map<string, string>,
  reviewed: FileCoverage[],
  since: string | null,
): FileCoverage[] {
  const entries = new Map<string, FileCoverage>();
  for (const { path } of workspace.files)
    entries.set(path, { path, state: 'full', reason: `unchanged since ${since?.slice(0, 7)}` });
  for (const [path, reason] of skipped) entries.set(path, { path, state: 'skipped', reason, by_rule: true });
  for (const entry of reviewed) entries.set(entry.path, entry);
  return [...entries.values()];
}
