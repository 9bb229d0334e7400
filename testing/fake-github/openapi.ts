import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv, type ValidateFunction } from 'ajv';

// biome-ignore lint/suspicious/noExplicitAny: GitHub's description is untyped JSON.
export type Json = any;

let description: Json;
const ajv = new Ajv({ strict: false, validateFormats: false });
const validators = new Map<string, ValidateFunction>();

/** Follows references, and drops `nullable` where ajv cannot take it. */
function resolve(node: Json): Json {
  if (Array.isArray(node)) return node.map(resolve);
  if (!node || typeof node !== 'object') return node;
  if (node.$ref)
    return resolve(
      node.$ref
        .split('/')
        .slice(1)
        .reduce((at: Json, key: string) => at[key], description),
    );
  const entries = Object.entries(node).filter(([key]) => key !== 'examples' && (key !== 'nullable' || node.type));
  return Object.fromEntries(entries.map(([key, value]) => [key, resolve(value)]));
}

/** Why GitHub's OpenAPI description does not allow this request, or null. Unknown fields count: they are typos. */
export function requestProblem(route: string, query: URLSearchParams, body: unknown): string | null {
  const file = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');
  description ??= JSON.parse(readFileSync(file, 'utf8'));
  const [method = '', path = ''] = route.split(' ');
  const operation = description.paths[path]?.[method.toLowerCase()];
  if (!operation) return `${route} is not in GitHub's API`;
  const names = resolve(operation.parameters ?? []).map((parameter: Json) => parameter.name);
  const unknown = [...query.keys()].find((name) => !names.includes(name));
  if (unknown) return `${route} has no parameter ${unknown}`;
  const schema = resolve(operation.requestBody)?.content['application/json']?.schema;
  if (!schema || (body === undefined && !operation.requestBody.required)) return null;
  const closed = schema.properties ? { ...schema, additionalProperties: false } : schema;
  const validate = validators.get(route) ?? ajv.compile(closed);
  validators.set(route, validate);
  return validate(body) ? null : `${route}: ${ajv.errorsText(validate.errors)}`;
}
