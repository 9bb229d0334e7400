import type { Review } from '../formats/review.ts';
import type { ChangedFile } from '../workspace/changes.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { mayRun } from './execution.ts';
import type { Run } from './run.ts';

export interface Scope extends Pick<Review['checked'], 'scope' | 'since'> {
  /** Where to look for new problems. */
  files: ChangedFile[];
}

/** Goes by commits and ancestry, never by time. In doubt it is the whole change, and a notice says why. */
export async function chooseScope(run: Run, workspace: Workspace): Promise<Scope> {
  const { prior, full, focus } = run.job;
  const whole = (why?: string): Scope => {
    if (why) run.notices.push(`${why}, so the whole change was reviewed again.`);
    return { scope: 'full', since: null, files: workspace.files };
  };
  const last = prior?.reviewed;
  if (!last || full || focus) return whole();
  const sameHead = last.head === workspace.head;
  if (!sameHead && !(await workspace.origin.headDescendsFrom(last.head))) {
    return whole(`The last reviewed commit, \`${last.head.slice(0, 7)}\`, is no longer in this branch (a force-push)`);
  }
  if (last.base !== workspace.base) return whole('The merge base has moved');
  const newlyAllowed = mayRun(run) && (run.job.execGranted || run.settings.exec === 'on');
  if (!last.executed && newlyAllowed) return whole('The code may now be run');
  if (sameHead) return { scope: 'unchanged', since: last.head, files: [] };
  return { scope: 'incremental', since: last.head, files: await workspace.changesSince(last.head) };
}
