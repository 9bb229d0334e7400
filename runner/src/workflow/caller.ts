export interface CallerOptions {
  /** `OWNER/REPO@REF` of Luffy. */
  from: string;
  /** Also review every push to a pull request. */
  auto?: boolean;
  checks: boolean;
  /** `off`, an outside hub, or none for a branch of the repository itself. */
  hub?: string;
  /** Luffy's own repository is private. */
  private?: boolean;
  /** More inputs of the workflow, by name. */
  inputs?: Record<string, string | boolean | undefined>;
}

/** The workflow's secrets that these options need, each with the repository secret that feeds it. */
export function secretsFor({ hub, private: isPrivate, inputs }: CallerOptions): Record<string, string> {
  return {
    'api-key': inputs?.['base-url'] ? 'LUFFY_API_KEY' : 'OPENROUTER_API_KEY',
    ...(isPrivate && { 'luffy-token': 'LUFFY_TOKEN' }),
    ...(hub && hub !== 'off' && { 'hub-token': 'LUFFY_HUB_TOKEN', 'hub-read-token': 'LUFFY_HUB_READ_TOKEN' }),
  };
}

/** The calling workflow, with no more permissions than the chosen features need. */
export function renderCaller(options: CallerOptions): string {
  const { from, auto, checks, hub } = options;
  const inputs = Object.entries({ ...options.inputs, hub }).filter(([, value]) => value !== undefined);
  const lines = [
    'name: Luffy',
    'on:',
    '  issue_comment:',
    '    types: [created]',
    auto && ['  pull_request:', '    types: [opened, reopened, synchronize, ready_for_review]'],
    '  workflow_dispatch:',
    '    inputs:',
    '      pull-request:',
    '        description: The number of the pull request',
    '        required: true',
    'permissions: {}',
    'jobs:',
    '  luffy:',
    `    uses: ${from.replace('@', '/.github/workflows/review.yml@')}`,
    '    permissions:',
    hub ? '      contents: read' : '      contents: write # the luffy-memory branch',
    '      pull-requests: write',
    checks && '      checks: write # a check on the reviewed commit',
    inputs.length > 0 && ['    with:', ...inputs.map(([name, value]) => `      ${name}: ${JSON.stringify(value)}`)],
    '    secrets:',
    Object.entries(secretsFor(options)).map(([name, secret]) => `      ${name}: \${{ secrets.${secret} }}`),
  ];
  return `${lines.flat().filter(Boolean).join('\n')}\n`;
}
