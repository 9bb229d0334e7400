export { compare, evaluate, type GateOptions } from './compare.ts';
export { readThresholds, Thresholds } from './thresholds.ts';
