# shellcheck shell=bash
# Records Debian's own programs. Each end has its own `record`, so two always run at once.
source "$(dirname "$0")/../guest.sh"

# record_ends NAME READY SERVER_OPTIONS CLIENT_OPTIONS COMMAND...
record_ends() {
	local record=(ibvtrace record -q --buffers 4M --read-every 0.05 --metadata-every 3600 --detail "${DETAIL:-full}")
	echo "$1, from $SECONDS s"
	# shellcheck disable=SC2086 # lists of words
	both_ends "$2" "${record[@]}" -o "$1.server" -- "${@:5}" $3 and \
		"${record[@]}" -o "$1.client" -- "${@:5}" $4
}

with_handshake() { record_ends "$1" 'listening 18515' '' localhost "${@:2}"; }

lttng-sessiond --daemonize --no-kernel
for type in rc uc ud; do
	with_handshake $type ibv_${type}_pingpong -g 1 -n 100 -s 1000
done
with_handshake srq ibv_srq_pingpong -g 1 -n 100 -s 1000 -q 1
DETAIL=packed with_handshake events ibv_rc_pingpong -g 1 -n 100 -s 1000 --events
for opcode in send write read; do
	with_handshake $opcode ib_${opcode}_bw -F -x 1 -n 100 -s 1000 -Q 10
done
with_handshake atomic ib_atomic_bw -F -x 1 -n 100 -Q 10
record_ends rping cm_listening -s -c rping -a "$RXE_IP" -C 10 -S 100
record_ends libfabric 'listening 47592' '' "$RXE_IP" fi_pingpong -p verbs -e msg -d rxe0 -I 100 -S 1000

ibvtrace record -o linked -- rxe-traffic
ibvtrace record -o dlopen -- dlopen-traffic "$(pkg-config --variable=libdir libibverbs)/libibverbs/librxe-rdmav$PABI.so"
ibvtrace record -o no-wc-flags -- loop-traffic -w -x
cp -r . "$OUT"
