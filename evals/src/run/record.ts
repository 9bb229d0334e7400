import { join } from 'node:path';
import type { PreparedCase } from '../cases/prepare.ts';
import type { Bench } from './bench.ts';
import { type LiveOptions, runLive } from './live.ts';
import { recordingFile, writeRecording } from './recording.ts';
import { replay } from './replay.ts';
import type { Run } from './results.ts';
import type { Reviewer } from './reviewer.ts';

export interface RecordOutcome {
  id: string;
  /** Null when the case now has a recording that replays. */
  problem: string | null;
  /** Absent when the recording was up to date. */
  recorded?: Run;
}

/** Records the cases whose recordings are missing or stale, and replays each new one to show that it holds. */
export async function record(
  bench: Bench,
  reviewer: Reviewer,
  options: Omit<LiveOptions, 'trials'>,
): Promise<RecordOutcome[]> {
  const replayed = async (cases: PreparedCase[]): Promise<Map<string, Run>> => {
    const { arms } = await replay({ ...bench, cases }, reviewer, { outDir: join(options.outDir, 'replay') });
    return new Map(arms[0]?.runs.map((run) => [run.case, run]));
  };
  const holds = (run: Run | undefined): boolean => Boolean(run?.review && (!run.error || run.error.kind === 'failed'));
  const before = options.fresh ? new Map<string, Run>() : await replayed(bench.cases);
  const due = bench.cases.filter((prepared) => !holds(before.get(prepared.case.id)));

  const written: PreparedCase[] = [];
  const onRecording: LiveOptions['onRecording'] = ({ prepared }, recording) => {
    writeRecording(recordingFile(prepared.case.dir, reviewer.engine), recording);
    written.push(prepared);
  };
  const live =
    due.length > 0 && (await runLive({ ...bench, cases: due }, [reviewer], { ...options, trials: 1, onRecording }));
  const after = await replayed(written);

  return bench.cases.map(({ case: { id } }) => {
    const recorded = (live || undefined)?.arms[0]?.runs.find((run) => run.case === id);
    const again = after.get(id);
    if (!recorded) return { id, problem: before.get(id)?.error?.message ?? null };
    if (!again)
      return { id, recorded, problem: `Nothing was recorded. ${recorded.error?.message ?? 'No model was asked.'}` };
    if (!holds(again))
      return { id, recorded, problem: `It was recorded, but does not replay. ${again.error?.message}` };
    return { id, recorded, problem: recorded.error && `It was recorded as a failed review. ${recorded.error.message}` };
  });
}
