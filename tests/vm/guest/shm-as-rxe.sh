# shellcheck shell=bash
# Seeded random operations give the same completions and the same memory on shm0 as on rxe.
source "$(dirname "$0")/../../lib.sh"

ibvtrace run --shm -- ibv_devices >devices
expect_match devices rxe0
expect_match devices shm0
# With shm0 present, so that calls for a real device are seen to pass through.
DEVICE=rxe0 GID_INDEX=1 ibvtrace run --shm -- shm_random_ops "${SEED:-1}" 50 | sort >rxe
ibvtrace run --shm -- shm_random_ops "${SEED:-1}" 50 | sort >shm
expect_eq rounds 100 "$(wc -l <rxe)"
diff rxe shm
