name: setup-node
description: Stands in for actions/setup-node, with the versions that the harness found on PATH.
inputs:
  node-version: { description: As in the real action }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.node-version }}
      run: realpath -e "$STAND_IN_NODES/${VERSION%%.*}" >> "$GITHUB_PATH"
