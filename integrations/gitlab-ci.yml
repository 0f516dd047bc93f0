# Job templates for GitLab CI; docs/ci.md shows how to extend them. Set HOLDPOINT_URL as a CI/CD
# variable. Each job proves who it is with its ID token, unless HOLDPOINT_TOKEN is set.

# Puts `holdpoint` on PATH, unless the image has it. It takes the archive at HOLDPOINT_ARCHIVE, whose
# checksum must be HOLDPOINT_SHA256. Otherwise it builds the client from the tag HOLDPOINT_TAG of
# the repository HOLDPOINT_REPOSITORY, which needs an image with Rust.
.holdpoint-install:
  id_tokens:
    HOLDPOINT_ID_TOKEN:
      aud: $HOLDPOINT_URL
  cache:
    key: holdpoint-$HOLDPOINT_TAG
    paths: [.holdpoint/built]
    when: always
  script:
    - |
      if [ -n "${HOLDPOINT_ARCHIVE:-}" ]; then
        mkdir -p .holdpoint/unpacked
        curl --fail --silent --show-error --location --retry 3 --output .holdpoint/archive "$HOLDPOINT_ARCHIVE" || exit 4
        echo "${HOLDPOINT_SHA256:?is not set}  .holdpoint/archive" | sha256sum -c - || exit 2
        tar -xzf .holdpoint/archive --strip-components=1 -C .holdpoint/unpacked || exit 2
        export PATH="$PWD/.holdpoint/unpacked:$PATH"
      elif ! command -v holdpoint >/dev/null; then
        [ -x .holdpoint/built/bin/holdpoint ] ||
          cargo install --locked --git "${HOLDPOINT_REPOSITORY:?is not set}" --tag "${HOLDPOINT_TAG:?is not set}" \
            --root .holdpoint/built --features program --profile client holdpoint-client || exit 2
        export PATH="$PWD/.holdpoint/built/bin:$PATH"
      fi

# Submits the files in HOLDPOINT_PATHS, or those of holdpoint.toml. A block fails the job; a hold is a warning.
.holdpoint-submit:
  extends: .holdpoint-install
  # Without rules, a job is left out of a merge request's pipeline, which alone decides the merge.
  rules:
    - if: $CI_MERGE_REQUEST_IID || $CI_COMMIT_BRANCH || $CI_COMMIT_TAG
  script:
    - !reference [.holdpoint-install, script]
    # The client expands globs, since the shell would take `**` for `*`.
    - (set -f; holdpoint submit --junit holdpoint.xml --html holdpoint.html -- $HOLDPOINT_PATHS)
  allow_failure:
    exit_codes: [3]
  artifacts:
    when: always
    expose_as: Holdpoint scorecard
    paths: [holdpoint.html]
    reports:
      junit: holdpoint.xml

# Succeeds only if the build may ship. It waits for a hold for up to HOLDPOINT_WAIT. With
# HOLDPOINT_BRANCH, only a release of that branch counts, and otherwise one of the main branch or
# a release branch.
.holdpoint-status:
  extends: .holdpoint-install
  script:
    - !reference [.holdpoint-install, script]
    - holdpoint status --wait "${HOLDPOINT_WAIT:-30m}" ${HOLDPOINT_BRANCH:+"--branch=$HOLDPOINT_BRANCH"}
