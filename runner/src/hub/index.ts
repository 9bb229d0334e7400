export { type Budget, monthOf, parseBudget } from './budget.ts';
export { HubEvent, HubIndex, RunRecord } from './formats.ts';
export { ingest } from './ingest.ts';
export { proposeMemory } from './lessons.ts';
export { withMemory } from './local.ts';
export { chooseHub, type Hub, locateHub, MEMORY_BRANCH } from './location.ts';
export { type Preloaded, preload } from './preload.ts';
export {
  forget,
  type HubResult,
  type Origin,
  publishLostRun,
  publishRun,
  recordDismissal,
  remember,
} from './publish.ts';
export { listRuns, type RunList, type RunRow, type SpendRow, spendOf } from './runs.ts';
