# shellcheck shell=bash
# rdma_cm gives the same events on rxe as on shm0. With both there, each serves its own addresses.
source "$(dirname "$0")/../guest.sh"

shm_cm_events "$RXE_IP" >kernel 2>kernel.device &
ibvtrace run --shm -- shm_cm_events "$RXE_IP" >beside 2>beside.device &
ibvtrace run --shm -- shm_cm_events 127.0.0.1 >shm 2>shm.device &
wait
for name in kernel beside shm; do
	diff "$TESTS/shm/cm-events.expected" $name || fail "$name: $(cat $name.device)"
done
expect_eq devices "rxe0 rxe0 shm0" "$(cut -d ' ' -f 2 {kernel,beside,shm}.device | xargs)"
