name: setup-python
description: Stands in for actions/setup-python, and leaves the machine's own in place.
inputs:
  python-version: { description: As in the real action }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.python-version }}
      run: echo "setup-python $VERSION"
