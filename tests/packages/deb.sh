#!/bin/bash
# The Debian packages build, pass lintian, and have the right files and dependencies.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=contents.sh
source "$TESTS/packages/contents.sh"
need dpkg-buildpackage dh lintian

expect_status 0 "$SOURCE/buildlib/package-deb" --no-check
declare -A roles=([ibverbs-trace]=trace [ibverbs-trace-tools]=tools [ibverbs-provider-shm]=shm
	[ibverbs-trace-core]=core [libibprof0]=profiler [libibvtrace-stage1]=stage [libibprof-dev]=devel
	[ibverbs-trace-autoload]=autoload)
expect_eq "packages" "${#roles[@]}" "$(grep -vc dbgsym out)"

for name in "${!roles[@]}"; do
	role=${roles[$name]} deb=$(echo "$BUILD/packages/${name}"_*.deb)
	dpkg-deb --fsys-tarfile "$deb" | tar t | expect_contents "$role"
	dpkg-deb --field "$deb" Depends Recommends >"$role.depends"
	expect_lttng "$role" "$role.depends"
	[ "$role" = tools ] || expect_eq "$name" same "$(dpkg-deb --field "$deb" Multi-Arch)"
	[ "$role" = devel ] || [ -f "${deb/${name}_/$name-dbgsym_}" ] || fail "$name has no symbols"
	[ "$role" = autoload ] || ! dpkg-deb --info "$deb" conffiles 2>/dev/null || fail "$name has a conffile"
	dpkg-deb --extract "$deb" root
done

expect_match trace.depends 'liblttng-ust1(t64)? \(>= 2\.1[3-9]'
expect_match autoload.depends 'ibverbs-providers '
dpkg-deb --field "$BUILD"/packages/ibverbs-trace-autoload_*.deb Description | grep container
expect_match shm.depends 'libibverbs1 '
expect_match core.depends '^Depends: libc6 \([^)]*\)$'
for role in trace profiler stage; do expect_match $role.depends 'ibverbs-trace-core \(= '; done
for name in ibverbs-trace ibverbs-provider-shm libibprof0; do expect_match tools.depends "$name \(= "; done
for file in root/usr/bin/ibvtrace root/usr/lib/*/{ibverbs-trace/libibvtrace-core,libibverbs/libmlx5*}.so; do
	expect_hardened "$file"
done
ls root/usr/share/doc/*/examples/ibvtrace-ring.service

lintian --fail-on error "$BUILD"/packages/*.changes
