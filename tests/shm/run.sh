# shellcheck shell=bash
# ibvtrace run, and what its library does to a process.
source "$(dirname "$0")/../lib.sh"
need strace
library=$BUILD/lib/libshm-rdmav$PABI.so

expect_status 7 ibvtrace run --shm sh -c 'exit 7'
expect_status 127 ibvtrace run --shm -- ./absent
expect_status 126 ibvtrace run --shm -- "$TMP"
expect_status 2 ibvtrace run -- true
expect_match err 'needs --shm'
expect_status 2 ibvtrace run --shm
expect_status 2 ibvtrace run --shm --nonsense true
expect_status 0 ibvtrace run --help
expect_match out '^Usage: ibvtrace run'
expect_eq nested "$library" "$(ibvtrace run --shm ibvtrace run --shm printenv LD_PRELOAD)"

# A process that uses no verbs gets no thread, no file and no output.
expect_status 0 strace -f -o calls -e trace=%file,%process,%network -E "LD_PRELOAD=$library" true
! grep -E 'clone|socket|/dev/shm|infiniband' calls || fail "the library is not inert"
expect_eq output "" "$(cat out err)"

names_in() { nm -D --defined-only "$1" | awk '{ sub(/@.*/, "", $3); print $3 }' | LC_ALL=C sort -u; }
names_in "$(ldd "$library" | awk '$1 == "libc.so.6" { print $3 }')" >libc-names
expect_eq "exports, beyond those that stand in for libc's" "_ibv_query_gid_ex _ibv_query_gid_table ibv_create_ah_from_wc \
ibv_create_comp_channel ibv_destroy_comp_channel ibv_get_device_guid ibv_get_device_list \
ibv_get_pkey_index ibv_import_device ibv_init_ah_from_wc ibv_query_gid ibv_query_gid_type \
ibv_query_pkey ibvshm_observer_1" \
	"$(names_in "$library" | grep -vxFf libc-names | xargs)"
! ldd "$library" | grep lttng || fail "the fast path links to LTTng"

IBVTRACE_SHM_LID=0x2a ibvtrace run --shm ibv_devinfo -d shm0 >devinfo
expect_match devinfo 'port_lid:\s+42$'
for lid in 0 49152 -1 7x; do
	! IBVTRACE_SHM_LID=$lid ibvtrace run --shm ibv_devinfo -d shm0 &>/dev/null || fail "LID $lid"
done
