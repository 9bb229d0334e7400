import { join } from 'node:path';
import type { Command } from 'commander';
import * as core from '../../index.ts';

export function addTrace(program: Command): void {
  const trace = program.command('trace').description('read the trace of a review');
  trace
    .command('show')
    .description('print the review and a line for each model call')
    .argument('<dir>', 'the trace folder')
    .option('--turns', 'print every message in full')
    .action(show);
  trace
    .command('verify')
    .description('check each file against its hash')
    .argument('<dir>', 'the trace folder')
    .action(verify);
  trace
    .command('html')
    .description('write one self-contained page, and print its path')
    .argument('<dir>', 'the trace folder')
    .option('--out <file>', 'where to write it, or - for stdout (default: trace.html in the folder)')
    .action(html);
}

async function show(dir: string, flags: { turns?: boolean }): Promise<void> {
  if (core.readTraceFile(dir, 'meta.json', core.Manifest).status === 'running') {
    throw new core.LuffyError(
      'This review is still running, or was killed.',
      `What it did so far is in ${join(dir, 'agent-loop')}.`,
    );
  }
  const { meta, review, turns, file } = (await import('../../original/index.ts')).openTrace(dir);
  const { calls, total_tokens, cost_usd } = review.usage;
  const steps = turns.map((turn) => {
    const tools = ((turn.reply as core.Message | null)?.tool_calls ?? []).map((call) => call.function.name);
    return `${core.turnHeading(turn)} · ${turn.error ?? (tools.join(', ') || 'text')}`;
  });
  const lines = [
    `${meta.trace_id} · ${review.status} · ${review.verdict ?? 'no verdict'} · ${review.model}`,
    `${core.plural(calls, 'call')} · ${core.plural(total_tokens, 'token')} · cost ${cost_usd === null ? 'unknown' : `$${cost_usd}`}`,
    ...(flags.turns ? ['', core.renderTurns(turns)] : steps),
    '',
    file('review.md') ?? core.renderReview(review),
  ];
  process.stdout.write(core.plainText(lines.join('\n')));
}

function verify(dir: string): void {
  const { checked, sealed, problems } = core.verifyTrace(dir);
  const lines = problems.map(({ file, problem }) => `${problem}: ${file}`);
  if (!sealed) lines.push('not sealed: the review never ended');
  const intact = lines.length === 0;
  lines.push(intact ? `All ${checked} files match.` : `${problems.length} of ${checked} files do not match.`);
  process.stdout.write(`${core.plainText(lines.join('\n'))}\n`);
  if (!intact) process.exitCode = core.EXIT.gateFailed;
}

async function html(dir: string, { out = join(dir, 'trace.html') }: { out?: string }): Promise<void> {
  const page = (await import('../../pages/index.ts')).renderTracePage(dir);
  try {
    if (out !== '-') core.writeAtomically(out, page);
  } catch (error) {
    throw new core.UsageError(
      `The page cannot be written: ${core.messageOf(error)}.`,
      'Name another place with --out.',
    );
  }
  process.stdout.write(out === '-' ? page : `${out}\n`);
}
