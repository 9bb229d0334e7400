# This repository's own use of eval.yml.
name: Eval gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  workflow_dispatch:
    inputs:
      models:
        description: Model ids, between commas. With none, this branch is compared with the default one.
        type: string
        default: ""

permissions: {}

# A live run is left to finish, so that the next one can reuse what it paid for.
concurrency:
  group: eval-${{ github.ref }}

jobs:
  eval:
    name: Eval
    uses: ./.github/workflows/eval.yml
    permissions:
      contents: read
      pull-requests: write # Posts the estimate and the result.
    with:
      live: ${{ github.event_name == 'workflow_dispatch' }}
      models: ${{ inputs.models || '' }}
      shards: 4
    secrets:
      api-key: ${{ secrets.OPENROUTER_API_KEY }}
