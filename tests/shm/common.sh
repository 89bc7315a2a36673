# shellcheck shell=bash
# Sourced by the tests of shm0, after lib.sh.

# pair COMMAND...: runs a stock two-sided tool as server and client. Their output is left in the
# files server and client.
pair() {
	local port server
	port=$(free_port)
	timeout 100 "$@" -d shm0 -p "$port" >server 2>&1 &
	server=$!
	wait_for listening "$port"
	timeout 100 "$@" -d shm0 -p "$port" 127.0.0.1 >client 2>&1 || fail "$*: $(cat client)"
	wait $server || fail "$*: $(cat server)"
}

# Sets the array AS_USER to a prefix that runs a command without privilege, and puts a copy of the
# product on the PATH, since that user may not be able to read the build tree.
become_ordinary() {
	use_public_copy
	install "$BUILD/tests/bin/faults" public/bin
	use_ordinary_user
	AS_USER+=("HOME=$TMP" "LTTNG_HOME=$TMP")
}

# Every stock tool, each started through the given prefix.
run_stock_tools() {
	local type option verb
	"$@" ibv_devinfo -v -d shm0 >devinfo
	expect_match devinfo 'state:\s+PORT_ACTIVE'
	expect_match devinfo 'link_layer:\s+InfiniBand'
	expect_match devinfo 'port_lid:\s+1$'
	expect_match devinfo 'GID\[ +0\]:\s+fe80:0000:0000:0000:0273:686d:0000:0001'

	for type in rc uc ud srq; do
		for option in '' -e -c; do
			pair "$@" "ibv_${type}_pingpong" -n 50 ${option:+"$option"}
			expect_match client '^50 iters'
			! grep -q 'invalid data' server client || fail "$type: $(cat server client)"
		done
	done
	for option in -N -t; do
		pair "$@" ibv_rc_pingpong -n 50 $option
		expect_match client '^50 iters'
	done
	for verb in send write read atomic; do
		# In cycles: on a busy machine perftest may fail to time the CPU, and print "inf".
		pair "$@" "ib_${verb}_lat" -F -C -n 50
		expect_match client '^ [0-9]+ +50 +[0-9.]+'
		pair "$@" "ib_${verb}_bw" -F -n 200
		expect_match client '^ [0-9]+ +200 +[0-9.]+'
	done
}

# cm_listening PORT: a listener's socket is named after the user's folder.
cm_listening() {
	local folder=/dev/shm/ibvtrace-shm0-$EUID
	[ -d $folder ] && grep -q "@shm0-cm.1/$(stat -c %d.%i $folder)/.*/$1\$" /proc/net/unix
}
