#!/bin/bash
# Both spec files build, pass rpmlint, and give the right files and dependencies.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=contents.sh
source "$TESTS/packages/contents.sh"
need rpmbuild rpmlint cpio ccache

# The two builds compile the same.
export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=$BUILD/ccache

query() { rpm --query --package --dbpath "$TMP/db" "$@"; }

# check FLAVOUR PROFILER STAGE
check() {
	local -A roles=([libibverbs-trace]=trace [libibverbs-trace-tools]=tools
		[libibverbs-provider-shm]=shm [libibverbs-trace-core]=core [$2]=profiler [$3]=stage
		[libibprof-devel]=devel [libibverbs-trace-autoload]=autoload)
	local folder=$BUILD/packages/$1 name role file

	mkdir "$1"
	expect_status 0 "$SOURCE/buildlib/package-rpm" --no-check "$1"
	expect_eq "$1 packages" "${#roles[@]}" "$(grep -vcE 'debug(info|source)|src\.rpm' out)"
	for name in "${!roles[@]}"; do
		role=${roles[$name]} file=$(echo "$folder/$name"-[0-9]*.rpm)
		query --noghost --dump "$file" | awk '$5 !~ /^04/ { print $1 }' | expect_contents "$role"
		query --requires "$file" >"$role.requires"
		expect_lttng "$role" "$role.requires"
		! query --provides "$file" | grep -E 'rdmav|libmlx5|libefa' || fail "$name provides a plug-in"
		[ "$role" = devel ] || ls "$folder/$name"-debuginfo-*.rpm
		rpm2cpio "$file" | cpio --quiet --extract --make-directories --directory "$1"
	done

	for role in trace profiler stage; do expect_match $role.requires '^libibverbs-trace-core.* = '; done
	! grep '^/usr/lib' autoload.requires || fail "the fronts' paths are taken for requirements"
	query --scripts "$folder"/libibverbs-trace-autoload-[0-9]*.rpm >scripts
	expect_eq "its calls of ldconfig" 2 "$(grep -c /sbin/ldconfig scripts)"
	expect_match shm.requires '^libibverbs(1|\(| |$)'
	! grep -vE '^(libc\.so|ld-linux|rpmlib|rtld)' core.requires || fail "the core needs more than libc"
	expect_hardened "$1/usr/bin/ibvtrace"
	expect_hardened "$1/usr/lib64/ibverbs-trace/libibvtrace-core.so"

	file=$(echo "$folder"/libibverbs-trace-[0-9]*.rpm)
	query --queryformat '[%{FILEFLAGS:fflags} %{FILENAMES}\n]' "$file" >flags
	expect_match flags '^g /etc/libibverbs.d/trace.driver$'
	query --scripts --triggers "$file" >scripts
	expect_match scripts '^triggerin .* -- libibverbs'
	expect_match scripts 'update-driver --remove'

	# Each release of rpmlint needs only some of the filters.
	rpmlint --permissive --ignore-unused-rpmlintrc \
		--rpmlintrc "$SOURCE/$1/ibverbs-trace-rpmlintrc" "$folder"/*.rpm | tee lint
	expect_match lint ' 0 errors'
}

check redhat libibprof libibvtrace-stage
check suse libibprof0 libibvtrace-stage1
