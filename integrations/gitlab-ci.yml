# Job templates for GitLab CI; docs/ci.md shows how to extend them. The job's image must have
# `holdpoint` on PATH. Set HOLDPOINT_URL, HOLDPOINT_TOKEN and HOLDPOINT_PROJECT as CI/CD variables.

# Submits the files in HOLDPOINT_PATHS. A block fails the job; a hold is a warning.
.holdpoint-submit:
  script:
    - holdpoint submit --junit holdpoint.xml --html holdpoint.html -- $HOLDPOINT_PATHS
  allow_failure:
    exit_codes: [3]
  artifacts:
    when: always
    expose_as: Holdpoint scorecard
    paths: [holdpoint.html]
    reports:
      junit: holdpoint.xml

# Succeeds only if the build may ship. It waits for a hold for up to HOLDPOINT_WAIT.
.holdpoint-status:
  script:
    - holdpoint status --wait "${HOLDPOINT_WAIT:-30m}"
