import { join } from 'node:path';
import type { Command } from 'commander';
import { ensureWritable } from '../../run/bench.ts';
import { readResults } from '../../run/results.ts';
import { mergeShards } from '../../run/shards.ts';
import { conclude } from '../conclude.ts';
import { addReportOptions, type ReportOptions } from '../report.ts';
import { OUT_FOLDER } from '../suite-options.ts';

export function addMerge(program: Command): void {
  const command = program
    .command('merge')
    .description('Join the shards of a run into the results that one machine would have given.')
    .argument('<results...>', "each shard's folder, or its results.json")
    .option('--baseline <file>', 'results to compare with')
    .option('--out <dir>', 'receives the results, reports and traces', join(OUT_FOLDER, 'merged'));
  addReportOptions(command).action(
    async (paths: string[], options: ReportOptions & { baseline?: string; out: string }) => {
      const baseline = options.baseline === undefined ? undefined : readResults(options.baseline);
      ensureWritable(options.out);
      const results = mergeShards(paths, options.out);
      process.exitCode = await conclude(results, baseline, options, options.out);
    },
  );
}
