# Stores what reviews send with `hub-mode: dispatch`. A hub calls this workflow: see docs/memory.md.
name: Luffy hub ingest

on:
  workflow_call:
    inputs:
      runs-on:
        description: The runner label.
        type: string
        default: ubuntu-24.04
    secrets:
      luffy-token:
        description: Reads a private copy of Luffy.
        required: false
  # For a copy of Luffy that is its own hub.
  repository_dispatch:
    types: [luffy-run]

permissions: {}

jobs:
  # No concurrency group: one keeps a single waiting run and cancels the others. The push retries its races instead.
  ingest:
    name: Ingest
    runs-on: ${{ inputs.runs-on || 'ubuntu-24.04' }}
    timeout-minutes: 15
    permissions:
      contents: write # Pushes to the hub.
    steps:
      - name: Find Luffy's own commit
        if: ${{ !(job.workflow_repository || vars.LUFFY_REPOSITORY) || !(job.workflow_sha || vars.LUFFY_REF) }}
        run: |
          echo "::error::This server does not name the workflow's commit. Set the variables LUFFY_REPOSITORY and LUFFY_REF."
          exit 1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository || vars.LUFFY_REPOSITORY }}
          ref: ${{ job.workflow_sha || vars.LUFFY_REF }}
          token: ${{ secrets.luffy-token || github.token }} # zizmor: ignore[secrets-outside-env] the caller passes it, and a call names no environment
          path: luffy
          persist-credentials: false
      - uses: ./luffy/.github/actions/setup
      - name: Validate and store the event
        env:
          GITHUB_TOKEN: ${{ github.token }}
        # From the temporary folder, where no path can be mistaken for the hub's name.
        working-directory: ${{ runner.temp }}
        run: |
          "$LUFFY_NODE" "$GITHUB_WORKSPACE/luffy/runner/src/cli/main.ts" ingest --hub "$GITHUB_REPOSITORY" "$GITHUB_EVENT_PATH"
