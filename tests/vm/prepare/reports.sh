# shellcheck shell=bash
# The guest has an environment of its own, so these settings reach it in a file.
printf 'ONLY=%q FULL=%q\n' "${ONLY:-}" "${FULL:-}" >"$OUT/settings"
