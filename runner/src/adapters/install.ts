import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { dataDir, removeTree, runProcess, secretsIn, toJson, tryParseJson, UsageError } from '../index.ts';
import type { Program } from './program.ts';

const RECEIPT_FILE = 'luffy-engine.json';
const INSTALL_MINUTES = 15;

/** Written last, so a folder without it is an install that did not finish. */
const Receipt = z.object({
  schema_version: z.literal(1),
  packages: z.array(z.string()),
  /** What it needs from outside its folder: a Python and its library. */
  runtime: z.array(z.string()),
});

export interface Installation {
  dir: string;
  runtime: string[];
}

export interface InstallOptions {
  env?: NodeJS.ProcessEnv;
  /** The interpreter to use, instead of the first that fits on `PATH`. */
  python?: string;
  onProgress?: (line: string) => void;
  signal?: AbortSignal;
}

function folderOf(name: string, program: Program, env: NodeJS.ProcessEnv): string {
  return resolve(env.LUFFY_ENGINES_DIR || join(dataDir(env), 'engines'), `${name}-${program.version}`);
}

export function findInstallation(name: string, program: Program, env: NodeJS.ProcessEnv): Installation | null {
  const dir = folderOf(name, program, env);
  const file = join(dir, RECEIPT_FILE);
  const receipt = Receipt.safeParse(existsSync(file) && tryParseJson(readFileSync(file, 'utf8'))).data;
  if (receipt?.packages.join() !== program.source.packages.join()) return null;
  // A folder restored from a cache may have outlived its Python.
  return receipt.runtime.every((path) => existsSync(path)) ? { dir, runtime: receipt.runtime } : null;
}

export async function install(name: string, program: Program, options: InstallOptions): Promise<Installation> {
  const { env = process.env, signal } = options;
  const present = findInstallation(name, program, env);
  if (present) return present;
  if (process.platform !== 'linux') {
    throw new UsageError(`${program.title} needs the sandbox, which needs Linux.`, 'Use `agent` or `single` here.');
  }
  const { source } = program;
  const runtime = source.registry === 'pypi' ? await findPython(program.title, source.minors, options) : [];
  const dir = folderOf(name, program, env);
  mkdirSync(dirname(dir), { recursive: true });
  const draft = mkdtempSync(join(dirname(dir), `.${basename(dir)}-`));

  const step = async (command: string[], extra: NodeJS.ProcessEnv = {}): Promise<void> => {
    const limits = { timeoutMs: INSTALL_MINUTES * 60_000, signal };
    const result = await runProcess(command, { cwd: draft, env: { ...installerEnv(env), ...extra }, ...limits });
    signal?.throwIfAborted();
    if (result.exitCode === 0) return;
    const said = `${result.stdout}${result.stderr}`.trim().slice(-1500);
    const cause = result.timedOut ? `it took over ${INSTALL_MINUTES} minutes` : said;
    const needs = source.registry === 'npm' ? 'npm' : "Python's venv module (python3-venv on Debian)";
    throw new UsageError(
      `${program.title} could not be installed: ${cause}\n`,
      `It needs ${needs} and a way to the package registry. Run \`luffy engine install ${name}\` again.`,
    );
  };

  try {
    options.onProgress?.(`Installing ${source.packages.join(' and ')}`);
    const [python] = runtime;
    if (python) {
      await step([python, '-I', '-m', 'venv', '.']);
      // Wheels only, like `--ignore-scripts` below: no package runs a build script outside the sandbox.
      await step([
        join(draft, 'bin/python'),
        '-I',
        '-m',
        'pip',
        'install',
        '-q',
        '--only-binary=:all:',
        ...source.packages,
      ]);
    } else {
      await step([
        'npm',
        'install',
        '--prefix',
        draft,
        '--ignore-scripts',
        '--no-audit',
        '--no-fund',
        ...source.packages,
      ]);
    }
    const [executable = '', ...args] = program.selfTest;
    await step([join(draft, executable), ...args], { HOME: join(draft, 'home') });
    await removeTree(join(draft, 'home'));
    writeFileSync(join(draft, RECEIPT_FILE), toJson({ schema_version: 1, packages: source.packages, runtime }));
    // Another install may have finished meanwhile, and a review may be running from it.
    if (!findInstallation(name, program, env)) {
      await removeTree(dir);
      renameSync(draft, dir);
    }
  } finally {
    await removeTree(draft);
  }
  return findInstallation(name, program, env) ?? { dir, runtime };
}

/** Keeps registry, proxy and certificate settings, and drops secrets. */
function installerEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const keep = ([name, value]: [string, string | undefined]): boolean =>
    !name.startsWith('XDG_') && secretsIn({ [name]: value }).length === 0;
  return Object.fromEntries(Object.entries(env).filter(keep));
}

/** The interpreter's real path, then its library folder. */
async function findPython(
  title: string,
  minors: number[],
  { python, env = process.env }: InstallOptions,
): Promise<string[]> {
  const describe = `import os, sys
for fact in sys.version_info[1], os.path.realpath(sys._base_executable), os.path.join(sys.base_prefix, "lib"): print(fact)`;
  for (const candidate of python ? [python] : [...minors.map((minor) => `python3.${minor}`), 'python3']) {
    const result = await runProcess([candidate, '-I', '-c', describe], { env: installerEnv(env), timeoutMs: 60_000 });
    const [minor, ...runtime] = result.stdout.toString().trim().split('\n');
    if (result.exitCode === 0 && minors.includes(Number(minor))) return runtime;
  }
  const range = `Python 3.${Math.min(...minors)} to 3.${Math.max(...minors)}`;
  throw new UsageError(
    `${title} needs ${range}, and ${python ? `${python} is not one` : 'there is none on PATH'}.`,
    'Install one, then put it on PATH or name it with --python.',
  );
}
