export { DEFAULT_BOTS, LoopConfig } from './config.ts';
export { type ReviewCheckOptions, reviewCheck } from './review-check.ts';
export { LoopState } from './state.ts';
