# shellcheck shell=bash
# Tracing is one `apt install` away, survives an upgrade, and `apt remove` leaves no mark.
source "$(dirname "$0")/../guest.sh"

ping_pong=(env -i /usr/bin/ibv_rc_pingpong -d rxe0 -g 1)
# The emulated machine is slow, so apt is spared the package lists.
mkdir lists
apt=(apt -y -o Dir::State::Lists="$TMP/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
	-o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io --no-install-recommends)

# recorded NAME: a ping-pong under plain lttng commands. Its messages, less numbers, go to NAME.log.
recorded() {
	lttng -q create --output "$TMP/$1"
	lttng -q enable-event -u 'ibv_*'
	lttng -q start
	both_ends 'listening 18515' "${ping_pong[@]}" -n 100 and "${ping_pong[@]}" -n 100 localhost
	lttng -q destroy
	cat server.log client.log | sed -E 's/0x[0-9a-f]+|[0-9.]+//g' >"$1.log"
}

sends_in() { { babeltrace2 "$1" 2>/dev/null || true; } | grep -c ' ibv_rxe:post_send: ' || true; }

sha256sum /usr/lib/*/libibverbs.so.1 /usr/lib/*/libibverbs/*-rdmav*.so >sums
lttng-sessiond --daemonize --no-kernel
recorded before
expect_eq "sends traced before installing" 0 "$(sends_in before)"

at_exit "dpkg --purge ibverbs-trace ibverbs-trace-core >/dev/null 2>&1"
expect_status 0 "${apt[@]}" install "$OUT"/ibverbs-trace{,-core}_*.deb
recorded installed
expect_eq "sends traced" 200 "$(sends_in installed)"
diff before.log installed.log
sha256sum --quiet --check sums

lttng -q create --output "$TMP/upgraded"
lttng -q enable-event -u 'ibv_*'
lttng -q start
loop-traffic -d rxe0 -n 0 -p 20000 -r ready >messages &
wait_for test -e ready
expect_status 0 dpkg --force-unsafe-io --install "$OUT"/ibverbs-trace{,-core}_*.deb
expect_match /proc/$!/maps 'libibvtrace-core.*\(deleted\)'
kill $!
wait $!
lttng -q destroy
expect_eq "sends traced across an upgrade" "$(<messages)" "$(sends_in upgraded) messages"

expect_status 0 "${apt[@]}" remove ibverbs-trace
recorded removed
expect_eq "sends traced after removal" 0 "$(sends_in removed)"
diff before.log removed.log
sha256sum --quiet --check sums
