import { UsageError } from '../index.ts';

export async function reviewCheck(
  _options: object,
  _context: { env: object; signal: AbortSignal; print: (text: string) => void; onProgress: (text: string) => void },
): Promise<number> {
  throw new UsageError('The fix loop is not part of this build.', 'Update Luffy.');
}
