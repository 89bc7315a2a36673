# shellcheck shell=bash
# shm0's files under /dev and /sys, alone and beside those of another device.
source "$(dirname "$0")/../lib.sh"
need ibstat ibv_devinfo python3 unshare
class=/sys/class/infiniband
shm() { ibvtrace run --shm -- "$@"; }

expect_status 0 shm test -c /dev/infiniband/shm0 -a -w /dev/infiniband/shm0 -a -d $class/shm0/
expect_status 0 shm ls -l /dev/infiniband $class $class/shm0
expect_eq "complaints of ls" "" "$(cat err)"
expect_eq "by a glob" "4: ACTIVE" "$(shm bash -c "cat $class/shm*/ports/*/state")"
expect_eq "an untidy path" InfiniBand "$(shm cat //sys/class/./infiniband//shm0/ports/1/link_layer)"
for path in $class/shm0/absent $class/shm00 $class/shm0/fw_ver/ ${class}_verbs/shm0 \
	/dev/infiniband/shm; do
	expect_status 1 shm test -e "$path"
done
expect_status 1 shm tee $class/shm0/node_desc </dev/null
expect_match err 'Permission denied'
expect_eq "the mode of a new file" 640 "$(umask 027 && shm touch new && stat -c %a new)"
shm python3 -c "
import os
for _ in range(100):
    assert os.listdir('$class/shm0/ports') == ['1']
assert [entry.is_dir() for entry in os.scandir('$class/shm0/ports/1/gids')] == [False]"

# sysfs and the verbs agree.
IBVTRACE_SHM_LID=42 shm ibstat shm0 >status
shm ibv_devinfo -v -d shm0 >devinfo
expect_match status 'Base lid: 42$'
expect_match status 'Physical state: LinkUp'
for name in fw_ver node_guid sys_image_guid; do
	expect_match devinfo "$name:\s+$(shm cat $class/shm0/$name)$"
done
expect_match devinfo "port_cap_flags:\s+$(shm cat $class/shm0/ports/1/cap_mask)$"
expect_match devinfo "GID\[ +0\]:\s+$(shm cat $class/shm0/ports/1/gids/0)"
expect_eq "ports, itself under --shm" 1 "$(shm ibvtrace ports --json | grep -cE '"device": ?"shm0"')"

# With the mock kernel's device in the real place.
beside() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --map-root-user --mount sh -c 'mount --bind "$0" /sys/class && exec "$@"' \
		"$BUILD/tests/mock/sysfs/mlx5/class" ibvtrace run --shm -- "$@"
}
expect_eq readdir "mlx5_0 shm0" "$(beside ls $class | xargs)"
expect_eq scandir "mlx5_0 shm0" "$(beside ibstat -l | sort | xargs)"
expect_eq "the other's files" "$(ls "$BUILD/tests/mock/sysfs/mlx5/class/infiniband/mlx5_0")" \
	"$(beside ls $class/mlx5_0)"
mock=$BUILD/tests/lib/libmock-kernel.so library=$BUILD/lib/libshm-rdmav$PABI.so
for order in "$mock $library" "$library $mock"; do
	expect_eq "devices that open" "mlx5_0 shm0" \
		"$(LD_PRELOAD=$order ibv_devinfo | awk '$1 == "hca_id:" { print $2 }' | xargs)"
done
