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
env:
  HOLDPOINT_URL: ${{ vars.HOLDPOINT_URL }}
  SHARDS: "2"
jobs:
  attack:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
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
          command: upload
          retest: next-run/retests
          shard: ${{ matrix.shard }}/${{ env.SHARDS }}
          token: ${{ secrets.HOLDPOINT_TOKEN }}
  gate:
    needs: attack
    # A skipped job would count as a success for a branch rule.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/holdpoint@REF
        with:
          command: status
          wait: 30m
          token: ${{ secrets.HOLDPOINT_TOKEN }}
