# shellcheck shell=bash
# Stock Open MPI, UCX and libfabric run on shm0 as an ordinary user, and their reports are clean.
#
# By default each is recorded once. FULL=1 also runs each untraced, and each job with 16 ranks.
# ONLY="ucx-rc fi-msg" chooses among the transports and tools, and SHOW=1 prints the reports.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/shm/common.sh"
need mpirun mpi-job ucx_perftest fi_pingpong jq
become_ordinary
install "$BUILD/tests/bin/mpi-job" "$TESTS/tools/mpirun-shm" public/bin
"${AS_USER[@]}" lttng-sessiond --daemonize --no-kernel
at_exit "kill $(cat .lttng/lttng-sessiond.pid)"

# two_sided NAME: runs a tool as server and client.
two_sided() {
	local port server
	port=$(free_port)
	case $1 in
	ucx-tag)
		export UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=shm0:1
		# Debian 13's takes itself for a rank of MPI unless its input is a terminal.
		exec </dev/ptmx
		set -- ucx_perftest -t tag_lat -n 100 -w 10 -p "$port"
		"$@" </dev/ptmx >server 2>&1 &
		;;
	fi-*)
		local -A providers=([fi-msg]=verbs [fi-rxm]='verbs;ofi_rxm' [fi-rxd]='verbs;ofi_rxd')
		local endpoint=rdm
		[ "$1" != fi-msg ] || endpoint=msg
		set -- fi_pingpong -p "${providers[$1]}" -e $endpoint -c -I 5
		"$@" -B "$port" >server 2>&1 &
		set -- "$@" -P "$port"
		;;
	esac
	server=$!
	wait_for listening "$port"
	"$@" 127.0.0.1 || fail "the client of $*"
	wait $server || fail "the server of $*: $(cat server)"
}
export -f two_sided free_port listening wait_for fail

# run traced|untraced PROCESSES RESULT COMMAND...: RESULT is what its output must match.
run() {
	local how=(run) start=$SECONDS
	[ "$1" = untraced ] || how=(record -o trace)
	rm -rf trace server
	expect_status 0 timeout 120 "${AS_USER[@]}" ibvtrace "${how[@]}" --shm -- "${@:4}"
	expect_match out "$3"
	! grep -iE 'warn|error' out err || fail "${*:4} complained"
	# Only root's tests have a /dev/shm each.
	((EUID)) || expect_eq "left in /dev/shm" port.1 "$(ls "/dev/shm/ibvtrace-shm0-$USER_ID")"
	echo "$1 ${*:4}: $((SECONDS - start)) s"
	[ "$1" = traced ] || return 0
	ibvtrace report --json trace >report.json
	[ -z "${SHOW:-}" ] || ibvtrace report trace
	expect_json report.json '[.findings[] | select(.severity != "info")]' '[]'
	expect_json report.json '[.processes[] | select(.sends.completed > 0)] | length' "$2"
	expect_json report.json '[.findings[] | .summary] | length == (unique | length)' true
}

# job traced|untraced TRANSPORT RANKS DOUBLES
job() { run "$1" "$3" "^ok: 5 allreduces on $3 ranks" mpirun-shm "$2" "$3" mpi-job ok 5 "$4"; }

# tool traced|untraced NAME
tool() { run "$1" 2 '^(Final: +100|1m +5 +=5) ' bash -ec "two_sided $2"; }

for name in ${ONLY:-$(mpirun-shm --list) ucx-tag fi-msg fi-rxm fi-rxd}; do
	for how in traced ${FULL:+untraced}; do
		case $name in
		ucx-tag | fi-*) tool "$how" "$name" ;;
		*)
			# Large enough for every transport to fetch the data with reads or writes.
			job "$how" "$name" 4 65536
			[ -z "${FULL:-}" ] || job "$how" "$name" 16 4096
			;;
		esac
	done
done
[ -z "${ONLY:-}" ] || exit 0

# What a killed job leaves is in nobody's way, and the next one removes it.
expect_status 137 timeout 120 "${AS_USER[@]}" ibvtrace run --shm mpirun-shm ucx-rc 4 mpi-job kill
job untraced ucx-rc 4 256

# These jobs register more than Linux allows by default, which shm0 lets pass unless told not to.
beyond=(prlimit --memlock=$((8 << 20)) ibvtrace run --shm ibv_rc_pingpong -d shm0 -s $((9 << 20)))
expect_status 1 timeout 120 "${AS_USER[@]}" IBVTRACE_SHM_MEMLOCK=1 "${beyond[@]}"
expect_match err "Couldn't register MR"
