#!/usr/bin/env bash
# The body of the GitHub Action. action.yml describes its inputs.
set -euo pipefail

command=${INPUT_COMMAND:-submit}
case $command in
  submit | upload | status | check | next) ;;
  *) echo "::error::The command must be submit, upload, status, check or next."; exit 2 ;;
esac

# One step may choose its command by an expression, so inputs that do not apply are dropped.
case $command in
  upload) unset INPUT_WAIT ;;
  status) unset INPUT_PATHS INPUT_RETEST INPUT_SUBJECT ;;
  next) unset INPUT_WAIT INPUT_SUBJECT ;;
  check) unset INPUT_URL INPUT_PROJECT INPUT_BUILD INPUT_BRANCH INPUT_WAIT INPUT_SUBJECT ;;
esac

summary=$(mktemp "$RUNNER_TEMP/holdpoint.XXXXXX")
case $command in
  upload) args=(upload "--shard=${INPUT_SHARD:-}") ;;
  next) args=(next) ;;
  *) args=("$command" "--markdown=$summary") ;;
esac
[[ $command != submit || ${INPUT_ADD:-} != true ]] || args+=(--add)
while read -r line; do
  args+=(${line:+"--retest=$line"})
done <<<"${INPUT_RETEST:-}"
args+=(${INPUT_URL:+"--url=$INPUT_URL"} ${INPUT_PROJECT:+"--project=$INPUT_PROJECT"})
args+=(${INPUT_BUILD:+"--build=$INPUT_BUILD"} ${INPUT_BRANCH:+"--branch=$INPUT_BRANCH"})
args+=(${INPUT_WAIT:+"--wait=$INPUT_WAIT"} ${INPUT_SUBJECT:+"--subject=$INPUT_SUBJECT"})
while read -r line; do
  args+=(${line:+"$line"})
done <<<"${INPUT_ARGS:-}"
args+=(--)
# The client expands globs, since the bash of macOS has no `**`.
while read -r line; do
  args+=(${line:+"$line"})
done <<<"${INPUT_PATHS:-}"

# The scorecard quotes names from the result files, which the runner must not take for commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
code=0
export HOLDPOINT_TOKEN=${INPUT_TOKEN:-${HOLDPOINT_TOKEN:-}}
case $command in
  next) { holdpoint "${args[@]}" >holdpoint-next; } 2>&1 || code=$? ;;
  *) holdpoint "${args[@]}" 2>&1 || code=$? ;;
esac
echo "::$resume::"

if [[ ($command == upload || $command == next) && $code == 0 ]]; then
  echo "result=stored" >>"$GITHUB_OUTPUT"
  exit 0
fi
case $code in
  0) result=pass ;;
  1) result=block ;;
  3) result=hold ;;
  *) result=error ;;
esac
echo "result=$result" >>"$GITHUB_OUTPUT"
[[ -s $summary ]] || echo "## ✕ No scorecard: this build may not ship. The step's log says why." >"$summary"
cat "$summary" >>"$GITHUB_STEP_SUMMARY"

if [[ $result == hold && $command != status && ${INPUT_ALLOW_HOLD:-} == true ]]; then
  echo "::warning::This build is held: it needs an approval before it ships."
  exit 0
fi
exit "$code"
