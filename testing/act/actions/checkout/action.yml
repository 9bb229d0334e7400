name: checkout
description: Stands in for actions/checkout.
inputs:
  repository: { description: As in the real action }
  ref: { description: As in the real action }
  path: { description: As in the real action, default: . }
  token: { description: As in the real action }
  fetch-depth: { description: As in the real action, default: "1" }
  persist-credentials: { description: Credentials are never kept }
outputs:
  commit: { description: As in the real action, value: "${{ steps.fetch.outputs.commit }}" }
runs:
  using: composite
  steps:
    - id: fetch
      shell: bash
      env:
        FROM: ${{ inputs.repository || github.repository }}
        REF: ${{ inputs.ref || 'HEAD' }}
        INTO: ${{ inputs.path }}
        TOKEN: ${{ inputs.token || github.token }}
        DEPTH: ${{ inputs.fetch-depth }}
      run: |
        git init --quiet "$INTO" && cd "$INTO"
        git remote add origin "$GITHUB_SERVER_URL/$FROM"
        if [ "$DEPTH" = 0 ]; then rest='+refs/heads/*:refs/remotes/origin/*'; else rest="--depth=$DEPTH"; fi
        git -c "http.extraHeader=Authorization: Bearer $TOKEN" fetch --quiet origin "$REF" "$rest"
        git checkout --quiet --force FETCH_HEAD
        echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
