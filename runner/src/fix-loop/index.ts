export { type ReviewCheckOptions, reviewCheck } from './review-check.ts';
