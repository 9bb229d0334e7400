// What the installed package exports. Unlike index.ts, which serves this repository, it is a promise to other programs.
export { createTransport, transportFromEnv } from './gateway/transport.ts';
export { renderReview } from './render/review.ts';
export { renderSarif } from './render/sarif.ts';
export { review } from './review/review.ts';
export { bubblewrap } from './sandbox/bubblewrap.ts';
export { systemClock } from './system/clock.ts';
export { LuffyError, UsageError } from './system/errors.ts';
export { readTrace, verifyTrace } from './trace/read.ts';
