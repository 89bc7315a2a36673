# shellcheck shell=bash
# What the tests of record, doctor and demo share.
# shellcheck source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
need babeltrace2 lttng lttng-sessiond jq

# For a test with many recordings, which would each start and stop one.
start_daemon() { lttng-sessiond --daemonize --no-kernel; }

# The same conditions under which private-lttng gave this test a machine of its own.
need_root() { [[ $EUID = 0 && -z ${LTTNG_HOME:-} ]] || skip "needs root and namespaces"; }

# The group may be missing, and LTTng 2.16 looks its members up. Only this test sees the mount.
if [[ $EUID = 0 && -z ${LTTNG_HOME:-} ]]; then
	sed '/^tracing:/d' /etc/group >/run/group
	echo "tracing:x:64999:$(id -un 65534)" >>/run/group
	mount --bind /run/group /etc/group
fi

# count EVENT TRACE
count() { babeltrace2 "$2" | grep -c -- ":$1: " || true; }

# has_count N EVENT TRACE: for a trace that is still being written.
has_count() { [ "$(count "$2" "$3" 2>/dev/null)" = "$1" ]; }

# values EVENT FIELD TRACE: the field's distinct values, on one line.
values() {
	babeltrace2 "$3" | sed -nE "s/.*:$1: .*[{,] $2 = ([^, ]*).*/\1/p" | sort -un | xargs
}

# start_recorder ARGUMENT...: in the background, as $RECORDER, with its messages in the file log.
start_recorder() {
	: >log
	ibvtrace record "$@" 2>>log &
	# shellcheck disable=SC2034 # for the caller
	RECORDER=$!
	[[ " $* " == *" -- "* ]] || wait_for grep -q 'recording to' log
}

# expect_exit STATUS PID
expect_exit() {
	local status=0
	wait "$2" 2>/dev/null || status=$?
	expect_eq "exit status of process $2" "$1" $status
}

snapshots() { find "$1" -maxdepth 1 -name 'snapshot-*' -printf '%f\n' | sort | cut -d- -f3 | xargs; }

# The plain listing differs between versions of LTTng.
sessions() { lttng --mi xml list 2>/dev/null | grep -oP '<session><name>\K[^<]*' | sort || true; }

no_session() { [[ $(sessions) != *ibvtrace-* ]]; }

# Each CPU has buffers of its own. This prefix keeps a program to one.
# shellcheck disable=SC2034 # for the caller
ON_ONE_CPU=(taskset -c "$(taskset -cp $$ | sed 's/.*[ ,-]//')")

no_process() { ! pgrep --runstates D,R,S,T "^($1)" >/dev/null; }

# Installs into $TMP/prefix, which any user may read.
install_product() {
	local component
	for component in core trace tools shm; do
		DESTDIR=$TMP/stage cmake --install "$BUILD" --component $component --prefix /prefix >/dev/null
	done
	mv stage/prefix prefix
	chmod -R a+rX prefix
}

# as_nobody [VARIABLE=VALUE...] COMMAND...: with the installed product, and the home folder $TMP/home.
as_nobody() {
	use_ordinary_user "${NOBODY_GROUP:-}"
	[ -d "$TMP/home" ] || install -d -o "$USER_ID" "$TMP/home"
	"${AS_USER[@]}" HOME="$TMP/home" PATH="$TMP/prefix/bin:/usr/bin:/bin" "$@"
}

# report TRACE: into report.json. Its status is 3 if events are missing.
report() { ibvtrace report --json "$1" >report.json || [ $? = 3 ]; }

# sends_of PID: by report.json
sends_of() { jq "[.qps[] | select(.pid == $1) | .sends.posted] | add" report.json; }

daemon_pid() { cat /run/lttng/lttng-sessiond.pid; }

consumer_pid() { pgrep --parent "$(daemon_pid)" consumerd; }

worker_pid() { pgrep --parent "$RECORDER" ibvtrace-worker; }

use_local_mpirun() { eval "$(mpirun-shm --settings)"; }
