import { type FilePatch, plural } from '@luffy/runner';
import type { CaseInput, Defect } from '../cases/format.ts';
import { similarityAmong, termsOf } from '../match/terms.ts';
import { sum } from '../score/statistics.ts';
import { type BlamedLine, blameFix, isCode } from './mine-blame.ts';
import { type Commit, codeChanges, messagesOf, type Repository } from './mine-history.ts';
import { followReferences } from './mine-references.ts';

/** A commit that may have brought the bug that `fix` mended. */
export interface Candidate {
  head: string;
  base: string;
  fix: string;
  score: number;
  title: string;
  fix_title: string;
  /** Where the bug seems to be, on `head`. */
  path: string;
  line: number;
  evidence: string[];
}

const FIX = /\b(fix(es|ed)?|bug(fix)?|hotfix|revert(s|ed)?|regression|crash(es)?|broken)\b/i;
const CHORE =
  /\b(typos?|spelling|lint\w*|format(ting)?|docs?|readme|changelog|comments?|ci|tests?|deps|dependenc\w+|bump)\b/i;
const MOST_FILES = 20;
const SHORTLIST = 10;
const YEAR = 365 * 86_400;
const WEIGHT = { accused: 3, mentioned: 0.5, blame: 1, wording: 1, recent: 0.5 };

/** The newest commits that call themselves fixes or reverts. */
export function findFixes({ commits }: Repository, limit: number): Commit[] {
  const isFix = ({ subject, parents }: Commit): boolean =>
    parents.length > 0 && FIX.test(subject) && !CHORE.test(subject) && !subject.startsWith('Merge ');
  return [...commits.values()].filter(isFix).slice(0, limit);
}

/** The commits that may have brought what `fix` mended, the likeliest first. */
export async function traceFix(repository: Repository, fix: Commit): Promise<Candidate[]> {
  const changes = await codeChanges(repository, fix);
  if (changes.length === 0) return [];
  const message = await messagesOf(repository, fix);
  const references = await followReferences(repository, fix, message);
  const blamed = await blameFix(repository, fix, changes.slice(0, MOST_FILES));
  const linesOf = ({ sha }: Commit): BlamedLine[] => blamed.filter((line) => line.sha === sha);
  const weightOf = (lines: BlamedLine[]): number => sum(lines.map(({ weight }) => weight));
  const shortlist = [...new Set(blamed.flatMap(({ sha }) => repository.commits.get(sha) ?? []))]
    .sort((left, right) => weightOf(linesOf(right)) - weightOf(linesOf(left)))
    .slice(0, SHORTLIST);
  const suspects = [...new Set([...references.map(({ commit }) => commit), ...shortlist])];

  const complaint = termsOf(message);
  const similarity = similarityAmong([complaint, ...suspects.map((commit) => termsOf(commit.message))]);
  const candidates: Candidate[] = [];
  for (const commit of suspects) {
    const lines = linesOf(commit);
    const [base] = commit.parents;
    const [heaviest] = lines.toSorted((left, right) => right.weight - left.weight);
    const place = heaviest ?? firstSharedPlace(await codeChanges(repository, commit), changes);
    if (!base || !place) continue;
    const named = references.filter((reference) => reference.commit === commit);
    const years = Math.max(0, fix.time - commit.time) / YEAR;
    const score = sum([
      Math.max(0, ...named.map(({ accused }) => (accused ? WEIGHT.accused : WEIGHT.mentioned))),
      WEIGHT.blame * Math.sqrt(weightOf(lines) / weightOf(blamed) || 0),
      WEIGHT.wording * similarity(complaint, termsOf(commit.message)),
      WEIGHT.recent / (1 + years),
    ]);
    const evidence = [
      ...named.slice(0, 1).map(({ text }) => `the fix names ${text}`),
      ...(lines.length > 0 ? [`wrote ${plural(lines.length, 'line')} at the fix`] : []),
      `${plural(Math.round(years * 365), 'day')} before it`,
    ];
    const identity = { head: commit.sha, base, fix: fix.sha, score: Number(score.toFixed(3)) };
    candidates.push({
      ...identity,
      title: commit.subject,
      fix_title: fix.subject,
      path: place.path,
      line: place.line,
      evidence,
    });
  }
  return candidates.sort((left, right) => right.score - left.score);
}

/** For a commit that no line points at: its first new line of code, in a file of the fix if there is one. */
function firstSharedPlace(own: FilePatch[], fixed: FilePatch[]): { path: string; line: number } | undefined {
  const places = own.flatMap(({ path, hunks }) =>
    hunks.flatMap(({ newStart, newLines, lines }) => {
      const code = lines.filter((line) => line.startsWith('+')).findIndex((line) => isCode(line.slice(1)));
      const isDeleted = newLines === 0 && newStart <= 1;
      return isDeleted ? [] : { path, line: newLines === 0 ? newStart - 1 : newStart + Math.max(0, code) };
    }),
  );
  return places.find(({ path }) => fixed.some(({ oldPath }) => oldPath === path)) ?? places[0];
}

/** One draft for a commit, with a defect for each fix that leads to it. The engine is shown nothing of the fixes. */
export function draftCase(
  { commits }: Repository,
  location: string,
  [first, ...more]: [Candidate, ...Candidate[]],
): CaseInput {
  const { head, base, title } = first;
  const candidates = [first, ...more];
  const defectOf = ({ path, line, fix, fix_title }: Candidate): Defect => {
    return { path, line, severity: 'medium', description: commits.get(fix)?.message || fix_title || fix };
  };
  const trail = candidates.map(({ fix, evidence }) => `${fix} (${evidence.join('; ')})`).join(' and ');
  return {
    schema_version: 1,
    title: title || head,
    description: commits.get(head)?.message.split(title).slice(1).join(title).trim(),
    source: { git: location, base, head },
    verdict: 'REQUEST_CHANGES',
    defects: candidates.map(defectOf),
    tags: ['mined'],
    draft: true,
    provenance: `Mined from history by way of the fix ${trail}. Each description is the fix's message, and each severity a guess.`,
  };
}
