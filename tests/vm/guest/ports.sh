# shellcheck shell=bash
# Reads a kernel device's counters around a ping-pong that is recorded with them.
source "$(dirname "$0")/../../lib.sh"

lttng-sessiond --daemonize --no-kernel
ibvtrace ports --json -C rxe0 >before.json
tcp=$(free_port)
ibv_rc_pingpong -d rxe0 -g 1 -e -n 50 -s 64 -p "$tcp" >server &
wait_for listening "$tcp"
ibvtrace record -o trace --detail control --counters 0.2 -- \
	ibv_rc_pingpong -d rxe0 -g 1 -e -n 50 -s 64 -p "$tcp" 127.0.0.1 >client
wait $!
# The driver caches its counters for a few milliseconds.
kernel_agrees() {
	ibvtrace ports --json -C rxe0 >after.json
	(cd /sys/class/infiniband/rxe0/ports/1/hw_counters && grep . ./*) >kernel.txt
	grep -q "\"sent_pkts\":$(sed -n 's/.*sent_pkts://p' kernel.txt)[,}]" after.json
}
wait_for kernel_agrees
cp -r . "$OUT"
