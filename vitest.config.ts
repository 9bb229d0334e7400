import { defineConfig } from 'vitest/config';

// Tests start real git, processes and sandboxes, so a busy machine needs generous limits.
const project = (name: string, include: string[], minutes: number, exclude: string[] = []) => ({
  test: { name, include, exclude, testTimeout: minutes * 60_000, hookTimeout: minutes * 60_000 },
});
const named = (kind: string) => `{runner,evals,testing}/**/*.${kind}.test.ts`;
const KINDS = ['workflow', 'engines', 'slow'];

export default defineConfig({
  test: {
    maxWorkers: '100%',
    globalSetup: 'testing/global-setup.ts',
    projects: [
      project('unit', ['{runner,evals,testing}/**/*.test.ts'], 2, ['**/node_modules/**', ...KINDS.map(named)]),
      ...KINDS.map((kind) => project(kind, [named(kind)], 10, ['**/node_modules/**'])),
    ],
  },
});
