// The fake GitHub's model of a pull request, as GitLab's REST API would show it.
import type { FakePull, PullReview, Thread } from '../fake-github/model.ts';

const STATES: Partial<Record<PullReview['state'], string>> = {
  CHANGES_REQUESTED: 'requested_changes',
  APPROVED: 'approved',
  DISMISSED: 'unreviewed',
};
const SYSTEM_NOTES: Partial<Record<PullReview['state'], string>> = {
  CHANGES_REQUESTED: 'requested changes',
  APPROVED: 'approved this merge request',
};

export const usernames: string[] = [];

export function userJson(username: string) {
  if (!usernames.includes(username)) usernames.push(username);
  return { id: usernames.indexOf(username) + 1, username };
}

export function requestJson(pull: FakePull, targetId: number, sourceId: number | null) {
  return {
    iid: pull.number,
    title: pull.title,
    state: pull.merged ? 'merged' : pull.state === 'open' ? 'opened' : 'closed',
    author: userJson(pull.author),
    labels: pull.labels,
    sha: pull.head,
    source_branch: pull.branch,
    target_branch: 'main',
    source_project_id: sourceId,
    target_project_id: targetId,
  };
}

export function reviewersJson(pull: FakePull) {
  const states = new Map<string, string>();
  for (const { author, state } of submitted(pull))
    states.set(author, STATES[state] ?? states.get(author) ?? 'reviewed');
  return [...states].map(([username, state]) => ({ user: userJson(username), state }));
}

export function discussionsJson(pull: FakePull) {
  const note = (id: number, author: string, body: string, created_at: string, rest: object = {}) => {
    return { id, type: null, body, author: userJson(author), created_at, system: false, resolvable: false, ...rest };
  };
  const lone = (one: { id: number }) => ({ id: `lone${one.id}`, individual_note: true, notes: [one] });
  const ofReview = ({ id, author, body, state, submittedAt }: PullReview) => {
    const system = SYSTEM_NOTES[state];
    return [
      ...(body ? [note(id, author, body, submittedAt)] : []),
      ...(system ? [note(id + 1e6, author, system, submittedAt, { system: true })] : []),
    ];
  };
  const ofThread = (thread: Thread) => {
    const [old_line, new_line] = thread.side === 'LEFT' ? [thread.line, null] : [null, thread.line];
    const head_sha = thread.isOutdated ? '0'.repeat(40) : pull.head;
    const position = { old_path: thread.path, new_path: thread.path, old_line, new_line, head_sha };
    const kind = thread.path ? { type: 'DiffNote', position } : { type: 'DiscussionNote' };
    const notes = thread.comments.flatMap(({ id, author, body, createdAt, reviewId }) => {
      const review = pull.reviews.find((one) => one.id === reviewId);
      const rest = { ...kind, resolvable: true, resolved: thread.isResolved };
      return review?.state === 'PENDING' ? [] : [note(id, author, body, review?.submittedAt ?? createdAt, rest)];
    });
    return notes.length > 0 ? [{ id: thread.id, individual_note: false, notes }] : [];
  };
  return [
    ...pull.comments.map(({ id, author, body, updatedAt }) => lone(note(id, author, body, updatedAt))),
    ...submitted(pull).flatMap(ofReview).map(lone),
    ...pull.threads.flatMap(ofThread),
  ];
}

const submitted = (pull: FakePull) => pull.reviews.filter(({ state }) => state !== 'PENDING');
