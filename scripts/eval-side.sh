#!/usr/bin/env bash
# For eval.yml: `luffy-eval run` with the reviewer of one checkout, `base` or `head`. The other arguments are passed on.
set -euo pipefail
side=$1
shift

# In Luffy's own repository the runner is under test too, so each side runs its own.
code=luffy
if [ "$OWN_CODE" = true ]; then
  code=$side
  [ -d "$code/node_modules" ] || npm ci --prefix "$code" --omit=dev --ignore-scripts --no-audit --no-fund >&2
fi

reviewer=()
[ ! -f "$side/.luffy.yml" ] || reviewer+=(--config "$side/.luffy.yml")
[ -z "$PROMPTS" ] || [ ! -d "$side/$PROMPTS" ] || reviewer+=(--prompts "$side/$PROMPTS")

status=0
"$LUFFY_NODE" "$code/evals/src/cli/main.ts" run --cases "$SUITE" "${reviewer[@]}" "$@" || status=$?
# Outcomes are for the gate to judge, once the shards are merged.
case $status in
  0 | 1 | 3) ;;
  *) exit "$status" ;;
esac
