# Each job runs a part of the attack suite and uploads it. `holdpoint-gate` then asks whether the
# build may ship. The project and the paths come from holdpoint.toml. The jobs' image needs
# `holdpoint` on PATH, or the installing step of Holdpoint's integrations/gitlab-ci.yml.
holdpoint-attack:
  stage: test
  id_tokens:
    HOLDPOINT_ID_TOKEN:
      aud: $HOLDPOINT_URL
  # Without rules, a job is left out of a merge request's pipeline, which alone decides the merge.
  rules:
    - if: $CI_MERGE_REQUEST_IID || $CI_COMMIT_BRANCH || $CI_COMMIT_TAG
  variables:
    SHARDS: "2"
  parallel:
    matrix:
      - SHARD: [1, 2]
  script:
    - echo "Replace this line with the command that runs part $SHARD of $SHARDS." && exit 1
    # Retests. Give the script the arguments that your tool needs, such as its config or model. #script
    - holdpoint next --only retest --command > holdpoint-next #script
    - sh holdpoint-next #script
    - holdpoint next --only retest > holdpoint-next #list
    - mkdir -p next-run/retests #list
    - echo "Replace this line with one that retests the cases in holdpoint-next, into next-run/retests." #list
    - holdpoint upload --shard "$SHARD/$SHARDS" --retest next-run/retests

holdpoint-gate:
  stage: test
  id_tokens:
    HOLDPOINT_ID_TOKEN:
      aud: $HOLDPOINT_URL
  rules:
    - if: $CI_MERGE_REQUEST_IID || $CI_COMMIT_BRANCH || $CI_COMMIT_TAG
  needs: [holdpoint-attack]
  script:
    # It asks about this pipeline's own branch, tag or merge request.
    - holdpoint status --wait 30m --junit holdpoint.xml ${CI_COMMIT_BRANCH:+"--branch=$CI_COMMIT_BRANCH"} ${CI_COMMIT_TAG:+"--branch=tag:$CI_COMMIT_TAG"}
  artifacts:
    when: always
    reports:
      junit: holdpoint.xml
