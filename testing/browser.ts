import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((dir) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(dir, name)))
  .find((path) => existsSync(path));

/** For `describe.skipIf(!canBrowse)`. In CI nothing is skipped. */
export const canBrowse = executablePath !== undefined || process.env.CI === 'true';

export function launchChromium(): Promise<Browser> {
  if (!executablePath) throw new Error('Chromium is not on PATH. Install it.');
  // The pages under test are self-contained, so the browser needs no network at all.
  return chromium.launch({ executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND'] });
}
