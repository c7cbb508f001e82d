name: Rapid
description: Verify a branch against its receipts, with the review and the probe's flags in the job's summary.
inputs:
  directory:
    description: The folder of rapid.toml.
    default: .
  base:
    description: What the branch merges into. By default, the pull request's target or the merge queue's base.
    default: ""
  allow-unsigned:
    description: Whether to accept receipts that anyone could have written.
    default: "false"
  probe:
    description: Whether to run the probe after the gates. Its flags never fail the job.
    default: "true"
  python:
    description: The Python, 3.11 or later, that Rapid itself is installed with.
    default: python3
runs:
  using: composite
  steps:
    # Python runs isolated, so that nothing in the checkout can stand in for a module.
    - name: Install Rapid
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/rapid"
        "$RUNNER_TEMP/rapid/bin/python" -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Review and verify
      shell: bash
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base || github.event.merge_group.base_sha }}
        INPUT_ALLOW_UNSIGNED: ${{ inputs.allow-unsigned }}
        INPUT_PROBE: ${{ inputs.probe }}
      run: |
        "$RUNNER_TEMP/rapid/bin/python" -I -m rapid_core.cli.github_action
