import { readFileSync } from 'node:fs';
import { decodeText, describeIssues, messageOf, UsageError } from '@luffy/runner';
import type * as z from 'zod';

export function readBytes(file: string, remedy: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw new UsageError(missing ? `${file} does not exist.` : `${file} cannot be read: ${messageOf(error)}.`, remedy);
  }
}

/** Reads JSON in any encoding that an editor may have saved it in. */
export function readJson(file: string, remedy: string): unknown {
  const text = decodeText(readBytes(file, remedy));
  try {
    return JSON.parse(text ?? '');
  } catch (error) {
    throw new UsageError(`${file} is not JSON: ${text === null ? 'it is binary' : messageOf(error)}.`, remedy);
  }
}

export function refuseNewerVersion(file: string, value: unknown): void {
  const version = (value as { schema_version?: unknown } | null)?.schema_version;
  if (typeof version !== 'number' || version <= 1) return;
  throw new UsageError(`${file}: schema_version ${version} is newer than this Luffy reads.`, 'Upgrade Luffy.');
}

/** Reads a file that `luffy-eval` wrote. */
export function readStored<T extends z.ZodType>(file: string, schema: T, remedy: string): z.infer<T> {
  const value = readJson(file, remedy);
  refuseNewerVersion(file, value);
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new UsageError(`${file}: ${describeIssues(result.error, schema)}.`, remedy);
}
