#!/usr/bin/env node
import { runProgram } from '@luffy/runner/cli';
import { Command } from 'commander';
import { addCalibrate } from './commands/calibrate.ts';
import { addCompare } from './commands/compare.ts';
import { addImport } from './commands/import.ts';
import { addMerge } from './commands/merge.ts';
import { addMine } from './commands/mine.ts';
import { addProbe } from './commands/probe.ts';
import { addPromote } from './commands/promote.ts';
import { addRecord } from './commands/record.ts';
import { addRun } from './commands/run.ts';

await runProgram(new Command('luffy-eval').description('Regression tests for the reviewer itself.'), [
  addRun,
  addCompare,
  addMerge,
  addRecord,
  addProbe,
  addPromote,
  addMine,
  addImport,
  addCalibrate,
]);
