name: upload-artifact
description: Stands in for actions/upload-artifact, for one file or folder.
inputs:
  name: { description: As in the real action, default: artifact }
  path: { description: As in the real action }
  if-no-files-found: { description: As in the real action, default: warn }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FROM: ${{ inputs.path }}
        IF_NONE: ${{ inputs.if-no-files-found }}
      run: |
        if [ ! -e "$FROM" ]; then [ "$IF_NONE" != error ]; exit; fi
        mkdir "$STAND_IN_ARTIFACTS/$NAME"
        if [ -d "$FROM" ]; then FROM="$FROM/."; fi
        cp -R "$FROM" "$STAND_IN_ARTIFACTS/$NAME"
