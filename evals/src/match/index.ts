export { type Statement, THRESHOLD } from './affinity.ts';
export { createJudge, JudgeError } from './judge.ts';
export { type Judge, type Match, matchFindings } from './match.ts';
