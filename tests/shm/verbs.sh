# shellcheck shell=bash
# The rules of verbs hold on shm0, with and without cross-memory attach.
source "$(dirname "$0")/../lib.sh"

for program in shm_control shm_transport shm_queues; do
	ibvtrace run --shm -- $program
done
IBVTRACE_SHM_CMA=0 ibvtrace run --shm -- shm_transport
