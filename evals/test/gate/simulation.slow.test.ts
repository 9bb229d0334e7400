import { expect, test } from 'vitest';
import { REVIEWERS, type Scenario, simulate } from '../../src/gate/simulation.ts';

const [steady, uneven, noisy] = Object.keys(REVIEWERS) as Scenario['reviewer'][];

test.each([steady, uneven, noisy])('the gate is right often enough for a reviewer that is %s', async (reviewer) => {
  const scenario = { reviewer, comparisons: 1000, seed: 'luffy' };
  const unchanged = await simulate({ ...scenario, drop: 0 });
  expect(unchanged.regression).toBeLessThanOrEqual(0.05);
  expect(unchanged.pass).toBeGreaterThanOrEqual(0.8);
  const worse = await simulate({ ...scenario, drop: 0.2 });
  expect(worse.regression).toBeGreaterThanOrEqual(0.75);
  expect(worse.pass).toBeLessThanOrEqual(0.05);
});
