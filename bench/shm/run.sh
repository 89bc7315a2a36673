# shellcheck shell=bash
# shellcheck disable=SC2016,SC2086  # the columns are for awk; WRAP is a command
# shm0 beside UCX's shared-memory transports, in turns and pinned alike.
#
# Latency depends threefold on whether the two CPUs share a cache, which in a virtual machine
# changes from second to second. So each run of ours lies between two of UCX, a round counts only
# if those two agree, and the verdict is on the median of the rounds' ratios.
source "$(dirname "$0")/../../tests/lib.sh"
need ucx_perftest ib_send_lat ib_write_bw strace

ROUNDS=${ROUNDS:-9}
PINGS=200000
MIB=1048576
read -r server_cpu client_cpu < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2])')
[ -n "$client_cpu" ] || skip "needs two CPUs"
missed=0

# both COMMAND...: runs it as server and client, and leaves the client's output in `client`.
both() {
	local port server
	port=$(free_port)
	timeout 60 taskset -c "$server_cpu" "$@" -p "$port" >server 2>&1 &
	server=$!
	wait_for listening "$port"
	timeout 60 taskset -c "$client_cpu" ${WRAP:-} "$@" -p "$port" 127.0.0.1 >client 2>&1 ||
		fail "$*: $(cat client)"
	wait $server
}

# ucx COLUMNS ARGUMENT... and ours COLUMNS TOOL ARGUMENT...: print columns of the result's line.
ucx() {
	both ucx_perftest -f -d memory "${@:2}"
	awk "\$1 ~ /^[0-9]+\$/ { last = \$0 } END { \$0 = last; print $1 }" client
}

ours() {
	both ibvtrace run --shm -- "${@:2}" -d shm0 -F
	awk "\$1 ~ /^[0-9]+\$/ { print $1 }" client
}

# median EXPRESSION FILE
median() { awk "{ print $1 }" "$2" | sort -g | awk '{ v[NR] = $1 } END { print v[int((NR + 1) / 2)] }'; }

# verdict WHAT RATIO OPERATOR TARGET
verdict() {
	local result=met
	awk "BEGIN { exit !($2 $3 $4) }" || result=MISSED missed=1
	printf '%s: %.2f (target %s %s): %s\n' "$@" $result
}

ucx_latency() { ucx '$2, $4' -t am_lat -x posix -s 8 -n $PINGS; }

# A line of `latency` has the median and the mean of UCX before, of shm0, and of UCX after.
: >latency
before=$(ucx_latency)
for ((try = 0; try < 4 * ROUNDS && $(wc -l <latency) < ROUNDS; try++)); do
	shm=$(ours '$5, $6' ib_send_lat -s 8 -n $PINGS)
	after=$(ucx_latency)
	awk '$1 < 1.25 * $5 && $5 < 1.25 * $1' <<<"$before $shm $after" >>latency
	before=$after
done
[ -s latency ] || fail "UCX's latency never held still"
awk '{ printf "8 bytes, median (mean) us: UCX posix %.2f (%.2f), shm0 %.2f (%.2f)\n",
	($1 + $5) / 2, ($2 + $6) / 2, $3, $4 }' latency
verdict "ib_send_lat / am_lat, medians" "$(median '2 * $3 / ($1 + $5)' latency)" '<=' 1.5
verdict "ib_send_lat / am_lat, means" "$(median '2 * $4 / ($2 + $6)' latency)" '<=' 1.5

for ((round = 0; round < 5; round++)); do
	put=$(ucx '$6' -t put_bw -x cma -D zcopy -s $MIB -n 3000)
	shm=$(ours '$4' ib_write_bw -s $MIB -n 3000)
	get=$(ucx '$6' -t get -x cma -D zcopy -s $MIB -n 3000)
	echo "$put $get $shm" >>bandwidth
done
awk '{ printf "1 MiB, MiB/s: UCX cma put %d, get %d, shm0 %d\n", $1, $2, $3 }' bandwidth
verdict "ib_write_bw / best of cma" "$(median '$3 / ($1 > $2 ? $1 : $2)' bandwidth)" '>=' 0.8

# Of the thread that posts. The difference leaves out starting up.
for pings in 1000 $((PINGS + 1000)); do
	WRAP="strace -o calls.$pings" ours '$5' ib_send_lat -s 8 -n $pings >/dev/null
done
extra=$(($(wc -l <"calls.$((PINGS + 1000))") - $(wc -l <calls.1000)))
verdict "system calls per 1,000 sends" "$(awk "BEGIN { print 1000 * $extra / $PINGS }")" '<' 1

echo "Without a target:"
echo "ib_write_bw, 1 MiB, no cross-memory attach: $(IBVTRACE_SHM_CMA=0 ours '$4' ib_write_bw -s $MIB -n 2000) MiB/s"
echo "ib_read_bw, 1 MiB: $(ours '$4' ib_read_bw -s $MIB -n 2000) MiB/s"
echo "ib_send_bw, 8 bytes: $(ours '$5' ib_send_bw -s 8 -n 2000000) million a second"
for verb in write read atomic; do
	echo "ib_${verb}_lat, median: $(ours '$5' ib_${verb}_lat -n 5000) us"
done
echo "ib_send_lat -e, median: $(ours '$5' ib_send_lat -e -s 8 -n 5000) us"
bash "$SOURCE/bench/shm/mpi.sh"
exit $missed
