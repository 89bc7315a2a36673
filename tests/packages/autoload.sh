#!/bin/bash
# With ibverbs-trace-autoload installed, programs that load libmlx5 or libefa themselves are recorded
# with no variable set, and come to no harm. dpkg installs the real packages in a throw-away root.
#
# Settings: RELEASES, the releases of rdma-core to upgrade to (default: 65.0)
# shellcheck source=../abi/common.sh
source "$(dirname "$0")/../abi/common.sh"
need dpkg-buildpackage dh cc ucx_info fi_info

if [ -z "${SCRATCH_ROOT:-}" ]; then
	((EUID == 0)) || skip "installing packages needs root"
	expect_status 0 "$SOURCE/buildlib/package-deb" --no-check
	scratch-root "$SOURCE" "$BUILD" "$CACHE" -- bash "$TESTS/packages/autoload.sh"
	exit
fi

libdir=$(dirname "$STOCK_DIR")
fronts=$libdir/ibverbs-trace/autoload
ibvtrace=/usr/bin/ibvtrace
mkdir adapter

manage() { expect_status 0 dpkg --force-unsafe-io --no-debsig --path-exclude='/usr/share/man/*' "$@"; }

# on DEVICE COMMAND...: over the mock kernel.
on() {
	local device=MOCK_DEVICE=$1
	[ "$1" != adapter ] || device=MOCK_ADAPTER=$TMP/adapter
	env "$device" UCX_MEM_MMAP_HOOK_MODE=none LD_PRELOAD="$MOCK" "${@:2}"
}

# Each is the providers whose events are due, a mock device and a command.
orders=(
	"mlx5 mlx5 mlx5-traffic"
	"mlx5 mlx5 dlopen-traffic libmlx5.so"
	"mlx5 mlx5 load-in-order libmlx5.so.1 mlx5dv_init_obj@MLX5_1.2 mlx5dv_init_obj@MLX5_9 libibverbs.so.1 devices"
	"mlx5 mlx5 load-in-order +libibverbs.so.1 libmlx5.so close libmlx5.so devices"
	"efa efa load-in-order +libibverbs.so.1 libmlx5.so libefa.so.1 efadv_query_device@EFA_1.1 devices"
	"efa,mlx5 both load-in-order libefa.so devices libmlx5.so mlx5dv_init_obj@MLX5_1.0"
	"mlx5 mlx5 load-in-order libibverbs.so.1 libmlx5.so $TMP/libplugin.so devices"
	"mlx5 mlx5 load-in-order $TMP/libplugin.so close $TMP/libplugin.so devices"
)
stock=("mlx5 adapter ucx_info -d" "efa efa fi_info -p efa")

# run_all NAME CASE...: runs them under plain lttng. Prints what each says, and lists in NAME.traced
# the providers that have events from it.
run_all() {
	local case words index=0
	create_session "$1" 'ibv_*'
	lttng -q add-context -u -s "$1" -t vpid
	lttng -q start "$1"
	for case in "${@:2}"; do
		read -ra words <<<"$case"
		echo "$case"
		# shellcheck disable=SC2016 # for the inner shell
		on "${words[1]}" sh -c 'echo $$ >"$0"; exec "$@"' "pid.$((index++))" "${words[@]:2}" >said 2>&1 ||
			echo "status $?"
		# UCX measures the machine, and names the process in its warnings.
		sed -E 's/[0-9.]+/N/g' said
	done
	end_session "$1"
	babeltrace2 "$1" >events 2>/dev/null || true
	for ((index = 0; index < $# - 1; index++)); do
		sed -nE "s/.* ibv_(efa|mlx5):alloc_pd: .* vpid = $(<"pid.$index") .*/\1/p" events | sort -u | paste -sd,
	done >"$1.traced"
}

expect_traced() { expect_eq "$1" "$(printf '%s\n' "${@:2}" | cut -d' ' -f1)" "$(<"$1.traced")"; }

# says STATUS PATTERN COMMAND...
says() {
	expect_status "$1" "${@:3}"
	expect_match out "$2"
}

echo 'int mlx5dv_init_obj(); int use(void) { return mlx5dv_init_obj(); }' >plugin.c
echo 'int use(void); int main(int count, char **words) { return count > 1 ? use() : 0; }' >main.c
cc -shared -fPIC plugin.c -o libplugin.so -lmlx5
sha256sum "$libdir"/lib{ibverbs,mlx5,efa}.so* >sums
start_daemon

echo "Without the package"
manage --install "$BUILD"/packages/{ibverbs-{trace{,-core,-tools},provider-shm},libib{prof0,vtrace-stage1}}_*.deb
run_all before "${orders[@]}" "${stock[@]}" >before.said
expect_eq "the providers traced in a linked program" "" "$(head -n 1 before.traced)"
! grep '^status' before.said || fail "a program fails even without the fronts: $(<before.said)"
says 0 '^note +autoload +ibverbs-trace-autoload is not active' on mlx5 $ibvtrace doctor
says 1 'fix: .*or install ibverbs-trace-autoload' on mlx5 $ibvtrace doctor mlx5-traffic
expect_status 125 $ibvtrace record -o none --pid $$ --duration 0.1
expect_match err 'only with the package ibverbs-trace-autoload'

echo "Installed"
manage --install "$BUILD"/packages/ibverbs-trace-autoload_*.deb
sha256sum --quiet --check sums
run_all installed "${orders[@]}" "${stock[@]}" | diff before.said -
expect_traced installed "${orders[@]}" "${stock[@]}"
expect_eq "sends" 200 "$(grep -c ' ibv_mlx5:post_send: ' events)"

LD_PRELOAD=$MOCK mlx5-traffic -n 0 -p 1000 -r ready >messages &
wait_for test -e ready
expect_status 0 $ibvtrace record -o attached --pid $! --duration 0.3
kill $!
wait $!
(($(count attached ' ibv_mlx5:(post_send|batch): ') > 0)) || fail "record --pid has no traffic"

# With the installed loader preloaded, and with that of another installation.
for program in $ibvtrace "$BUILD/bin/ibvtrace"; do
	expect_status 0 env IBVTRACE_DEBUG=1 "$program" record -q --detail full -o preloaded -- mlx5-traffic
	expect_eq "sends under $program" 100 "$(count preloaded ' ibv_mlx5:post_send: ')"
	expect_match err "loaded ${program%/bin/*}/lib.*/libmlx5trace"
	rm -r preloaded
done

echo "Linking"
cc -fuse-ld=bfd main.c -o indirect -L. -lplugin -Wl,-rpath,"$TMP",--fatal-warnings
cc -fuse-ld=bfd main.c plugin.c -o direct -lmlx5 -Wl,--fatal-warnings
expect_eq "their messages" "" "$(./indirect 2>&1 && ./direct 2>&1)"
mkdir debian && touch debian/control
says 0 'ibverbs-providers' dpkg-shlibdeps -O direct
! grep autoload out || fail "a package that is built here would depend on the fronts"

echo "doctor"
says 0 "^ok +autoload .* is active.* $libdir/libmlx5.so.1" on mlx5 $ibvtrace doctor
expect_match out '^note +autoload .*container'
says 0 '^ok +program +the tracer comes with .*libmlx5' on mlx5 $ibvtrace doctor ./indirect
says 0 '^ok +program +it uses UCX' on mlx5 $ibvtrace doctor ucx_info
mkdir own
cp "$libdir/libmlx5.so.1" own
says 1 '^problem +program +LD_LIBRARY_PATH leads to .*own/libmlx5' \
	on mlx5 LD_LIBRARY_PATH="$TMP/own" $ibvtrace doctor ./direct
echo 'const char *name = "libmlx5.so"; int main(void) { return 0; }' >opener.c
cc opener.c -o opener -Wl,-rpath,"$TMP/own"
says 1 '^problem +program +its RPATH or RUNPATH leads to .*own/libmlx5' on mlx5 $ibvtrace doctor ./opener

mv "$libdir/libmlx5.so.1" hidden
says 1 "^problem +autoload .*real library, $libdir/libmlx5.so.1, is missing" $ibvtrace doctor ./direct
expect_match out '^problem +program .*real library'
mv hidden "$libdir/libmlx5.so.1"

mv "$STOCK_DIR/libibvtrace-autoload-mlx5.so" hidden
expect_eq "with a front alone" "100 messages" "$(mlx5-traffic 2>&1)"
says 0 'front for .*libmlx5.so.1 cannot find the tracer' $ibvtrace doctor
mv hidden "$STOCK_DIR/libibvtrace-autoload-mlx5.so"

echo "An rdma-core in /usr/local still comes first"
install -D own/libmlx5.so.1 "/usr/local/lib/${libdir##*/}/libmlx5.so.1"
ldconfig -X
says 0 'ld.so.cache leads to /usr/local/lib/.*libmlx5' $ibvtrace doctor
rm "/usr/local/lib/${libdir##*/}/libmlx5.so.1"

# As its packages would: other files behind the same names, and then the trigger.
for release in ${RELEASES:-65.0}; do
	use_release "$release"
	for name in lib{ibverbs,mlx5,efa}.so.1 libnl{,-route}-3.so.200; do
		rm "$(realpath "$libdir/$name")"
		cp "$(realpath "$PREFIX/lib/$name")" "$libdir"
	done
	ldconfig
	/usr/share/ibverbs-trace/update-driver
	# The case that lists devices first would read the driver files of that release's own prefix.
	upgraded=("${orders[@]:0:5}" "${orders[@]:6}")
	IBVTRACE=0 LD_LIBRARY_PATH=$libdir run_all "plain-$release" "${upgraded[@]}" >plain.said
	! grep '^status' plain.said || fail "a program fails even without the fronts: $(<plain.said)"
	run_all "upgraded-$release" "${upgraded[@]}" | diff plain.said -
	expect_traced "upgraded-$release" "${upgraded[@]}"
done
# A program that needs a version of libmlx5 which is newer than the front.
newest=$(nm -D --defined-only "$libdir/libmlx5.so.1" | grep -oE '\w+@@MLX5_1\.[0-9]+' | sort -t. -k2n | tail -n 1)
cc main.c plugin.c -Dmlx5dv_init_obj="${newest%%@*}" -o newer -lmlx5
expect_eq "its messages" "" "$(./newer 2>&1)"

echo "Removed"
manage --no-triggers --remove ibverbs-trace-autoload
ldconfig -p | grep -F "$fronts" >/dev/null
expect_eq "before ldconfig has run" "100 messages" "$(on mlx5 dlopen-traffic libmlx5.so 2>&1)"
manage --triggers-only --pending
! ldconfig -p | grep -F "$fronts" || fail "the fronts are still in the cache"
run_all removed "${upgraded[@]}" | diff plain.said -
expect_eq "the providers traced" "" "$(xargs <removed.traced)"
expect_eq "programs that were linked meanwhile" "" "$(./indirect 2>&1 && ./direct 2>&1)"
says 0 'ibverbs-trace-autoload is not active' $ibvtrace doctor
