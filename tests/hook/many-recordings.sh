# shellcheck shell=bash
# Starting and stopping 50 recordings does no harm to a program that posts and polls in threads.
source "$(dirname "$0")/hook.sh"

# Sends the program work until the recording has some of it.
has_traffic() { worker_is_well && snapshot_has "$1" "$2"; }

levels=('ibv_*' 'ibvpack_*' 'ibv_*,ibvpack_*,rdma_core_*' 'ibv_*:completion_error,ibv_*:create_qp')
proofs=(:post_send: :batch: :batch: :create_qp:)

start_daemon
start_worker
for ((i = 0; i < 50; i++)); do
	lttng -q create "s$i" --snapshot --output "$TMP/s$i"
	lttng -q enable-channel -u --subbuf-size 16k --num-subbuf 2 channel
	lttng -q enable-event -u -c channel "${levels[i % 4]}"
	lttng -q start
	wait_for has_traffic "s$i" "${proofs[i % 4]}"
	lttng -q destroy --no-wait
	# Sometimes the next one starts before the program has noticed that this one is over.
	((i % 3)) || worker_is_well
done
stop_worker
