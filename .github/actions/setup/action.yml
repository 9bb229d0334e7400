name: Set up Luffy
description: Installs what the checked-out Luffy needs to run from source, and sets LUFFY_NODE to the Node that runs it.
inputs:
  workspace:
    description: The npm workspace whose dependencies are installed.
    default: runner
  sandbox:
    description: Whether to prepare bubblewrap too.
    default: "false"
runs:
  using: composite
  steps:
    - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
      with:
        node-version: "24"
        package-manager-cache: false
    - name: Install the dependencies
      shell: bash
      env:
        WORKSPACE: ${{ inputs.workspace }}
      # A later setup-node, for the reviewed project, changes what `node` means.
      run: | # zizmor: ignore[github-env] the value is the path of the Node that the step above installed
        cd "$GITHUB_ACTION_PATH/../../.."
        npm ci --workspace runner --workspace "$WORKSPACE" --omit=dev --ignore-scripts --no-audit --no-fund
        echo "LUFFY_NODE=$(command -v node)" >> "$GITHUB_ENV"
    # Ubuntu's AppArmor policy forbids user namespaces. A self-hosted machine's policy is its owner's to change.
    - name: Prepare the sandbox
      if: inputs.sandbox == 'true' && runner.environment == 'github-hosted'
      continue-on-error: true
      shell: bash
      run: |
        bwrap --unshare-all --ro-bind / / true 2> /dev/null && exit
        sudo apt-get install -qy bubblewrap || { sudo apt-get update -q && sudo apt-get install -qy bubblewrap; }
        sudo sysctl --ignore --write kernel.unprivileged_userns_clone=1 kernel.apparmor_restrict_unprivileged_userns=0
