# shellcheck shell=bash
# The guest has an environment of its own, so the choice of scenarios reaches it in a file.
echo "${ONLY:-}" >"$OUT/only"
