name: setup-go
description: Stands in for actions/setup-go, and leaves the machine's own in place.
inputs:
  go-version: { description: As in the real action }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.go-version }}
      run: echo "setup-go $VERSION"
