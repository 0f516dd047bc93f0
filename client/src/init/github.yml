# Each job runs a part of the attack suite, retests what failed, and uploads both. `gate` then asks
# whether the build may ship. The project and the paths come from holdpoint.toml.
name: Holdpoint
on:
  push:
    branches: [main]
  pull_request:
  merge_group:
permissions:
  contents: read
  # Each job proves who it is, so there is no secret to store.
  id-token: write
env:
  HOLDPOINT_URL: ${{ vars.HOLDPOINT_URL }}
  # A fork's jobs cannot prove themselves, so one job runs the whole suite and scores it on its own.
  FORK: ${{ github.event.pull_request.head.repo.fork == true }}
  SHARDS: ${{ github.event.pull_request.head.repo.fork && 1 || 2 }}
jobs:
  attack:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(github.event.pull_request.head.repo.fork && '[1]' || '[1, 2]') }}
    steps:
      # The history shows who wrote the change.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          filter: blob:none
      - name: Run this part of the attack suite
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          echo "Replace this step with the command that runs part $SHARD of $SHARDS."
          exit 1
      # Name your copy of Holdpoint's repository and a tag, here and below.
      - uses: OWNER/holdpoint@REF
        with:
          command: next
          args: |
            --only=retest
            --command #script
      - name: Retest the cases that failed
        run: |
          # Add the arguments that your tool needs, such as its config, task or model. #script
          sh holdpoint-next #script
          mkdir -p next-run/retests #list
          echo "Replace this line: run the cases in the file holdpoint-next, into next-run/retests." #list
      - uses: OWNER/holdpoint@REF
        with:
          command: ${{ env.FORK == 'true' && 'check' || 'upload' }}
          retest: next-run/retests
          shard: ${{ matrix.shard }}/${{ env.SHARDS }}
  gate:
    needs: attack
    # A skipped job would count as a success for a branch rule.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - name: Stop if a part of the suite failed
        if: needs.attack.result != 'success'
        run: exit 1
      - uses: actions/checkout@v5
      - uses: OWNER/holdpoint@REF
        if: env.FORK != 'true'
        with:
          command: status
          wait: 30m
