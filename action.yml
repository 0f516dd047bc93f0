name: Holdpoint
description: Gate a build of an LLM agent on its prompt-injection results, and show the scorecard in the job summary.
branding:
  icon: shield
  color: orange

inputs:
  command:
    description: "`submit` in the test job or `upload` in each of several, `status` in the deploy job, `check` to score without a server, or `next` to write the cases to run to the file holdpoint-next."
    default: submit
  paths:
    description: Result files, folders or globs, one a line. For every command but `status`. The default is in holdpoint.toml.
  retest:
    description: Files or folders of retests, one a line.
  add:
    description: "`true` makes `submit` add the files to the build's latest run."
    default: "false"
  url:
    description: The server's address.
  token:
    description: "A token of the project. Leave it out if the project trusts this repository, and give the job `permissions: id-token: write`."
  project:
    description: The project's name. The default is in holdpoint.toml.
  build:
    description: The commit or version. The default is the commit under test.
  branch:
    description: The branch. The default is the branch under test; for `status` outside a pull request, the main branch and the release branches.
  subject:
    description: An artifact that the verdict is for, as `NAME@sha256:HEX`.
  shard:
    description: For `upload`, which part of the run this is, such as `2/8`.
  wait:
    description: How long to wait for a hold to be decided, such as `30m`.
  allow-hold:
    description: "`true` lets the step succeed on a hold, so that the deploy job can wait for it. `status` ignores this."
    default: "false"
  args:
    description: More arguments, one a line, such as `--policy=policy.toml`.
  working-directory:
    description: The folder that holds holdpoint.toml, and that paths start from.
    default: .
  archive:
    description: The URL of a release's `holdpoint-client` archive. Without one, the client is built from source, and cached.
  sha256:
    description: That archive's checksum, from the release's SHA256SUMS.

outputs:
  result:
    description: "`pass`, `hold`, `block` or `error`; for `upload` and `next`, `stored` or `error`."
    value: ${{ steps.gate.outputs.result }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/integrations/install.sh" key "$RUNNER_TEMP/holdpoint" >>"$GITHUB_OUTPUT"
      env:
        HOLDPOINT_ARCHIVE: ${{ inputs.archive }}
    - id: cache
      if: steps.source.outputs.key
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/holdpoint
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/integrations/install.sh" install "$RUNNER_TEMP/holdpoint"
      env:
        HOLDPOINT_ARCHIVE: ${{ inputs.archive }}
        HOLDPOINT_SHA256: ${{ inputs.sha256 }}
    # Saved now, since a job that ends in a block saves nothing at its end.
    - if: steps.source.outputs.key && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/holdpoint
        key: ${{ steps.source.outputs.key }}
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/integrations/github-action.sh"
      # Inputs travel as variables, never as script text: a branch's name may hold anything.
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_RETEST: ${{ inputs.retest }}
        INPUT_ADD: ${{ inputs.add }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_SUBJECT: ${{ inputs.subject }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_WAIT: ${{ inputs.wait }}
        INPUT_ALLOW_HOLD: ${{ inputs.allow-hold }}
        INPUT_ARGS: ${{ inputs.args }}
