export const EXIT = { done: 0, gateFailed: 1, badInput: 2, noAnswer: 3 } as const;

/** An expected failure, shown as cause and remedy without a stack trace. */
export class LuffyError extends Error {
  readonly exitCode: number = EXIT.noAnswer;

  constructor(cause: string, remedy = '') {
    super(`${cause} ${remedy}`.trim());
  }
}

/** Bad usage, configuration or input. */
export class UsageError extends LuffyError {
  override readonly exitCode: number = EXIT.badInput;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
