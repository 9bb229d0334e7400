export { answered, byCase, scoreArm } from './arm.ts';
export * from './format.ts';
export * from './metrics.ts';
