# shellcheck shell=bash
# Stock programs over the mock kernel's own adapter (tests/mock/hca/).
need ucx_perftest jq ss

# UCX's usual hook would patch the mock's mmap(). With its default timeout a dead peer takes 9 s.
export UCX_MEM_MMAP_HOOK_MODE=none UCX_RC_TIMEOUT=10ms
# It aborts on a failed request. With no backtrace to print first, the tracer has the least time.
export UCX_HANDLE_ERRORS=none
ulimit -c 0
export MOCK_ADAPTER=$TMP/adapter MOCK_KERNEL=$BUILD/tests/lib/libmock-kernel.so

# shellcheck disable=SC2034 # for the tests
PERFTEST=(ucx_perftest -x rc_mlx5 -d mlx5_0:1 -w 1 -f)

new_adapter() { rm -rf "$MOCK_ADAPTER" && mkdir "$MOCK_ADAPTER"; }

# on_adapter COMMAND...: takes the shell's place, so that the caller knows the program's PID.
# Debian 13's ucx_perftest takes itself for a rank of MPI unless its input is a terminal.
on_adapter() { LD_PRELOAD="$MOCK_KERNEL ${LD_PRELOAD:-}" exec "$@" </dev/ptmx; }

# Prints the adapter's counts for the QPs that sent anything, as an array.
counts() { cat "$MOCK_ADAPTER"/qp-*.json 2>/dev/null | jq -cs 'map(select(.requests > 0))'; }

# has_sent N: whether a QP has sent that many requests.
has_sent() { [ "$(counts 2>/dev/null | jq "any(.requests >= $1)")" = true ]; }

server_listens() {
	kill -0 "$server" 2>/dev/null || fail "the server has ended: $(cat server)"
	listening "$1"
}

# start_pair COMMAND...: starts $server and $client. Only the client has $FAULT.
start_pair() {
	local port
	port=$(free_port)
	on_adapter "$@" -p "$port" >server 2>&1 &
	server=$!
	wait_for server_listens "$port"
	MOCK_FAULT=${FAULT:-} on_adapter "$@" -p "$port" 127.0.0.1 >client 2>&1 &
	client=$!
}

# Ends what is left of the pair.
stop_pair() {
	local pid
	for pid in $(jobs -pr); do kill -KILL "$pid" || true; done
	wait
} 2>/dev/null

# run_pair COMMAND...: both must succeed.
run_pair() {
	start_pair "$@"
	wait $client || fail "the client of $*: $(cat client)"
	wait $server || fail "the server of $*: $(cat server)"
}

at_exit stop_pair
export -f on_adapter counts has_sent server_listens start_pair stop_pair run_pair
export -f free_port listening wait_for fail
