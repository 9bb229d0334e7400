// Other people's data, which is not ours to ship. A test that needs it skips when it is absent.
import { resolve } from 'node:path';

const ROOT = resolve(import.meta.dirname, '..', process.env.LUFFY_TEST_DATA ?? '../shared/data');

/** The original Luffy's `trace/` and `hub/`. */
export const ORIGINAL = resolve(ROOT, 'original-luffy');
export const PUBLIC_REGRESSIONS = resolve(ROOT, 'public-regressions.json');
export const CODE_REVIEW_BENCH = resolve(ROOT, 'code-review-bench');
