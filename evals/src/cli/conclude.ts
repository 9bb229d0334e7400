import { join } from 'node:path';
import { EXIT, plural } from '@luffy/runner';
import { printProgress } from '@luffy/runner/cli';
import { unanswered } from '../run/baseline.ts';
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
  const code = results.cases.length > 0 ? await report(results, baseline, options, outDir) : EXIT.done;
  printProgress(`Results, reports and traces: ${outDir}`);
  return code === EXIT.done && unanswered(results).length > 0 ? EXIT.noAnswer : code;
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
