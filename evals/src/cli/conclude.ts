import { join } from 'node:path';
import { EXIT, plural } from '@luffy/runner';
import { printProgress } from '@luffy/runner/cli';
import { relabel, unanswered } from '../run/baseline.ts';
import { RESULTS_FILE, type Results, writeResults } from '../run/results.ts';
import { type ReportOptions, report } from './report.ts';

const MAX_LISTED = 10;

/** Saves the results before anything else can fail, then reports them. Gives the exit code. */
export async function conclude(
  results: Results,
  baseline: Results | undefined,
  options: ReportOptions,
  outDir: string,
): Promise<number> {
  writeResults(join(outDir, RESULTS_FILE), results);
  const runs = results.arms.flatMap((arm) => arm.runs);
  tell(runs.flatMap((run) => run.notices.map((text) => ({ id: run.case, text }))));
  tell(runs.flatMap(({ case: id, error }) => (error ? [{ id, text: `${error.kind}: ${error.message}` }] : [])));
  // With more shards than cases, some are empty.
  const code = results.cases.length > 0 ? await judge(results, baseline, options, outDir) : EXIT.done;
  printProgress(`Results, reports and traces: ${outDir}`);
  return code;
}

/** Reports, with today's labels on both sides. What was not run or not compared never passes, whatever the thresholds. */
export async function judge(
  results: Results,
  baseline: Results | undefined,
  options: ReportOptions,
  outDir?: string,
): Promise<number> {
  const inputs = new Map(results.cases.map(({ id, input }) => [id, input]));
  const comparable = baseline?.cases.some(({ id, input }) => inputs.get(id) === input);
  if (baseline && !comparable)
    printProgress('The baseline has none of these cases as they are now, so nothing is compared.');
  const code = await report(
    results,
    baseline && comparable ? relabel(baseline, results.cases) : undefined,
    options,
    outDir,
  );
  const doubtful = unanswered(results).length > 0 || (!comparable && Boolean(baseline?.cases.length));
  return code === EXIT.done && doubtful ? EXIT.noAnswer : code;
}

/** Says each thing once, however many cases it concerns. */
function tell(notes: { id: string; text: string }[]): void {
  const byText = new Map<string, Set<string>>();
  for (const { id, text } of notes) byText.set(text, (byText.get(text) ?? new Set()).add(id));
  for (const [text, ids] of [...byText].slice(0, MAX_LISTED)) {
    printProgress(`${ids.size > 3 ? plural(ids.size, 'case') : [...ids].join(', ')}: ${text}`);
  }
  if (byText.size > MAX_LISTED) printProgress(`And ${byText.size - MAX_LISTED} more, in ${RESULTS_FILE}.`);
}
