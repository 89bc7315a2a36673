# shellcheck shell=bash
# Processes may crowd, stop, fork and be killed.
source "$(dirname "$0")/../lib.sh"

ibvtrace run --shm -- shm_processes
