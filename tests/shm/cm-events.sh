# shellcheck shell=bash
# rdma_cm on shm0 does what cm-events.expected says, which tests/vm/guest/shm-cm.sh holds against the
# kernel. Then what only shm0 has: its addresses and its users.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/shm/common.sh"
need rping

# librdmacm loses the event that a cancelled thread was waiting for.
echo leak:rdma_get_cm_event >leaks
export LSAN_OPTIONS=suppressions=$TMP/leaks
run=(timeout 100 ibvtrace run --shm --)

# check ADDRESS [VARIABLE=VALUE]
check() { "${run[@]}" env "${@:2}" shm_cm_events "$1" | diff "$TESTS/shm/cm-events.expected" -; }
check 127.0.0.1
check ::1
[ -z "$SANITIZE" ] || exit 0

# In a network of its own: an interface's address is shm0's, and any other cannot be had.
in_own_network() {
	[ -z "$AS_FAKE_ROOT" ] || mount -t tmpfs tmpfs /dev/shm
	ip link set lo up
	ip address add 192.0.2.1/32 dev lo
	"$@" shm_cm_events 192.0.2.1 >interface
	! "$@" rping -c -a 192.0.2.2 &>unresolved || fail "another host was reached"
	! "$@" rping -s -a 192.0.2.2 &>unbound || fail "another host's address was bound"
}
export -f in_own_network fail
fake_root=
((EUID == 0)) || fake_root=--map-root-user
AS_FAKE_ROOT=$fake_root unshare $fake_root --net --mount bash -ec 'in_own_network "$@"' - "${run[@]}"
diff "$TESTS/shm/cm-events.expected" interface
expect_match unresolved 'RDMA_CM_EVENT_ADDR_ERROR, error -19'
expect_match unbound 'Cannot assign requested address'

# The listener takes both families and has another LID. Another user finds nobody there.
become_ordinary
port=$(free_port)
IBVTRACE_SHM_LID=7 "${run[@]}" rping -s -a :: -p "$port" -C 2 -V >server 2>&1 &
wait_for cm_listening "$port"
if ((USER_ID != EUID)); then
	! "${AS_USER[@]}" "${run[@]}" rping -c -a 127.0.0.1 -p "$port" &>stranger || fail "connected"
	expect_match stranger 'RDMA_CM_EVENT_REJECTED, error 8'
fi
"${run[@]}" rping -c -a 127.0.0.1 -p "$port" -C 2 -V
wait $!

cache=$("$TESTS/abi/fetch" 56.0 65.0)
for version in 56.0 65.0; do check 127.0.0.1 "LD_LIBRARY_PATH=$cache/$version/lib"; done
