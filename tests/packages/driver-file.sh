#!/bin/bash
# The driver file exists only while every libibverbs has a matching loader. The real dpkg installs
# the real package into an empty root, beside stand-ins for libibverbs.
source "$(dirname "$0")/../lib.sh"
need dpkg-buildpackage dh

expect_status 0 "$SOURCE/buildlib/package-deb" --no-check
real=$(echo "$BUILD"/packages/ibverbs-trace_*.deb)
driver=root/etc/libibverbs.d/trace.driver
declare -A triplets=([amd64]=x86_64-linux-gnu [arm64]=aarch64-linux-gnu)

manage() {
	expect_status 0 dpkg --root="$TMP/root" --log="$TMP/dpkg.log" --force-not-root \
		--force-script-chrootless --force-bad-path "$@"
}

add() {
	dpkg-deb --root-owner-group -Znone --build tree next.deb >/dev/null
	rm -r tree
	manage --install next.deb
}

# add_verbs ARCHITECTURE ABI
add_verbs() {
	mkdir -p tree/DEBIAN "tree/usr/lib/${triplets[$1]}"
	printf 'x\0IBVERBS_PRIVATE_%s\0' "$2" >"tree/usr/lib/${triplets[$1]}/libibverbs.so.1"
	printf '%s\n' "Package: libibverbs1" "Version: $2" "Architecture: $1" "Multi-Arch: same" \
		"Maintainer: test" "Description: stand-in" >tree/DEBIAN/control
	echo "activate-noawait ldconfig" >tree/DEBIAN/triggers
	add
}

# add_trace ARCHITECTURE ABI: the real package, as if built for those.
add_trace() {
	dpkg-deb --raw-extract "$real" tree
	sed -i "s/^Architecture:.*/Architecture: $1/; /^Depends:/d" tree/DEBIAN/control
	rm tree/DEBIAN/md5sums
	mv tree/usr/lib/*/libibverbs/libtrace-rdmav*.so loader
	rm -r tree/usr/lib
	install -D loader "tree/usr/lib/${triplets[$1]}/libibverbs/libtrace-rdmav$2.so"
	add
}

on() { grep -qx 'driver trace' $driver || fail "no driver file $1"; }
off() { [ ! -e $driver ] || fail "a driver file $1"; }

mkdir -p root/var/lib/dpkg/{info,updates}
for architecture in "${!triplets[@]}"; do manage --add-architecture "$architecture"; done
umask 022

add_verbs amd64 34
add_trace amd64 34
on "after installing"
expect_eq "its mode" 644 "$(stat -c %a $driver)"
add_trace amd64 34
on "after an upgrade"
manage --remove ibverbs-trace:amd64
off "after removal without purge"
add_trace amd64 34
on "after installing again"

add_verbs arm64 34
off "with a second architecture that has no loader"
expect_match err 'off, as /usr/lib/aarch64-linux-gnu/libibverbs.so.1 has no matching loader'
add_trace arm64 34
on "with both architectures"
manage --remove ibverbs-trace:arm64
off "after removing one of two"
manage --remove libibverbs1:arm64
on "once the second libibverbs has gone"
add_trace arm64 34
manage --purge ibverbs-trace:arm64
on "after removing an architecture that has no libibverbs"

add_verbs amd64 57
off "after a change of private ABI"
add_trace amd64 57
on "once the loader has followed"

: >$driver
add_trace amd64 57
expect_eq "the size of the administrator's own file" 0 "$(stat -c %s $driver)"
rm $driver
add_trace amd64 57
manage --purge ibverbs-trace:amd64
off "after a purge"
