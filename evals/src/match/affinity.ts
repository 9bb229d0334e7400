import { similarityAmong, type Terms, termsOf } from './terms.ts';

export interface Place {
  path: string;
  /** Absent when only the file is known. */
  line?: number;
  end_line?: number;
}

/** A label or a finding: something that is said about the code. */
export interface Statement {
  text: string;
  places: Place[];
  keywords?: string[];
}

/** The least affinity of a match. `luffy-eval calibrate` shows what it achieves. */
export const THRESHOLD = 0.23;

const NEAR_LINES = 3;
// Both stay under the threshold, even together: another problem on the same line is no match.
const PLACE = { near: 0.08, sameFile: 0, elsewhere: -0.08 };
const KEYWORDS = { none: -0.1, all: 0.14 };

/** How surely each finding (a row) states each label (a column): the likeness of the texts, moved by place and keywords. */
export function affinities(findings: Statement[], labels: Statement[]): number[][] {
  const withTerms = (statement: Statement): Statement & { terms: Terms } => ({
    ...statement,
    terms: termsOf(statement.text),
  });
  const [rows, columns] = [findings.map(withTerms), labels.map(withTerms)];
  const similarity = similarityAmong([...rows, ...columns].map(({ terms }) => terms));
  return rows.map((finding) =>
    columns.map(
      (label) =>
        similarity(finding.terms, label.terms) + byPlace(finding, label) + byKeywords(finding, label.keywords ?? []),
    ),
  );
}

function byPlace(finding: Statement, label: Statement): number {
  const [place] = finding.places;
  if (!place || label.places.length === 0) return 0;
  const { path, line = Number.NaN, end_line = line } = place;
  const lines = label.places.filter((other) => other.path === path).map((other) => other.line ?? Number.NaN);
  if (lines.some((other) => other >= line - NEAR_LINES && other <= end_line + NEAR_LINES)) return PLACE.near;
  const namesTheFile = label.places.some((other) => finding.text.includes(other.path));
  return lines.length > 0 || namesTheFile ? PLACE.sameFile : PLACE.elsewhere;
}

function byKeywords(finding: { text: string; terms: Terms }, keywords: string[]): number {
  if (keywords.length === 0) return 0;
  const text = finding.text.toLowerCase();
  const used = keywords.filter((keyword) => {
    const terms = [...termsOf(keyword).keys()];
    return terms.length > 0 ? terms.every((term) => finding.terms.has(term)) : text.includes(keyword.toLowerCase());
  });
  return KEYWORDS.none + ((KEYWORDS.all - KEYWORDS.none) * used.length) / keywords.length;
}
