name: cache
description: Stands in for actions/cache, by linking the path to a folder under STAND_IN_CACHE if that is set.
inputs:
  path: { description: As in the real action }
  key: { description: As in the real action }
  restore-keys: { description: One prefix; it names the folder }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        INTO: ${{ inputs.path }}
        NAME: ${{ inputs.restore-keys || inputs.key }}
      run: |
        [ -n "${STAND_IN_CACHE:-}" ] || exit 0
        mkdir -p "$STAND_IN_CACHE/$NAME" "$(dirname "$INTO")"
        ln -s "$STAND_IN_CACHE/$NAME" "$INTO"
