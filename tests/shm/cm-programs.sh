# shellcheck shell=bash
# Stock programs that connect through rdma_cm run on shm0 as an ordinary user. Recorded, none of them
# gets an error or a warning.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/shm/common.sh"
need rping ucmatose udaddy rstream rdma_server ib_send_bw qperf fio
become_ordinary

# ends NAME SERVER_OPTIONS CLIENT_OPTIONS COMMAND...: both use $port. The client starts when the
# server listens, and its output is left in the file NAME.
# shellcheck disable=SC2086 # lists of words
ends() {
	timeout 100 "${@:4}" $2 >"$1.server" 2>&1 &
	(wait_for cm_listening "$port") || fail "$1: $(cat "$1.server")"
	timeout 100 "${@:4}" $3 >"$1" 2>&1 || fail "$1: $(cat "$1" "$1.server")"
	wait $! || fail "$1: $(cat "$1.server")"
}

run_programs() {
	local port verb
	port=$(free_port)
	ends rping '-s' '-c' rping -a 127.0.0.1 -p "$port" -C 10 -Vv
	expect_match rping 'rdma-ping-9'
	ends ucmatose '' '-s 127.0.0.1' ucmatose -p "$port" -c 4 -m
	port=7174 ends udaddy '' '-s 127.0.0.1' udaddy
	ends rstream '' '-s 127.0.0.1' rstream -p "$port" -T v -S 1000 -C 100
	ends synchronous "rdma_server -p $port" "rdma_client -s 127.0.0.1 -p $port" env
	for verb in send read; do
		ends "$verb" '' 127.0.0.1 "ib_${verb}_bw" -R -F -n 200 -p "$port"
		expect_match "$verb" '^ [0-9]+ +200 +[0-9.]+'
	done
	ends fio '--rw=read' '--rw=write --hostname=127.0.0.1 --verb=write' \
		fio --name=job --ioengine=rdma --port="$port" --bs=64k --size=4m --iodepth=4
	expect_match fio 'io=4096KiB'

	timeout 100 qperf -lp "$port" >qperf.server 2>&1 &
	wait_for listening "$port"
	timeout 100 qperf -lp "$port" 127.0.0.1 -cm1 -t 1 rc_lat quit >latency 2>&1 ||
		fail "qperf: $(cat latency)"
	expect_match latency 'latency += +[0-9]'
	wait $!
}

export -f ends run_programs cm_listening free_port listening wait_for fail expect_match
"${AS_USER[@]}" ibvtrace run --shm -- bash -ec run_programs
expect_eq "left behind" port.1 "$(ls "/dev/shm/ibvtrace-shm0-$USER_ID")"
"${AS_USER[@]}" ibvtrace record --shm -o trace -- bash -ec run_programs
ibvtrace report trace >findings
expect_match findings ' [0-9]+ QPs'
! grep -E '^(error|warning) ' findings || fail "$(cat findings)"
