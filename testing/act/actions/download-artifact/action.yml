name: download-artifact
description: Stands in for actions/download-artifact.
inputs:
  name: { description: As in the real action }
  pattern: { description: As in the real action, default: "*" }
  path: { description: As in the real action, default: . }
  merge-multiple: { description: As in the real action, default: "false" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        PATTERN: ${{ inputs.pattern }}
        INTO: ${{ inputs.path }}
        MERGE: ${{ inputs.merge-multiple }}
      run: |
        shopt -s nullglob
        if [ -n "$NAME" ]; then found=("$STAND_IN_ARTIFACTS/$NAME"); else found=("$STAND_IN_ARTIFACTS"/$PATTERN); fi
        mkdir -p "$INTO"
        for artifact in "${found[@]}"; do
          if [ "$MERGE" = true ] || [ "${#found[@]}" = 1 ]; then artifact="$artifact/."; fi
          cp -R "$artifact" "$INTO"
        done
