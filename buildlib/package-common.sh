# shellcheck shell=bash
# Sourced by package-deb and package-rpm.

source_dir=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build_dir=$(realpath -m "${BUILD:-$source_dir/build}")
packages=$build_dir/packages
version=$(sed -n 's/^project(ibverbs-trace VERSION \([0-9.]*\).*/\1/p' "$source_dir/CMakeLists.txt")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

list_sources() {
	if [ -e .git ]; then
		git ls-files -z --cached --others --exclude-standard
	else
		find . \( -path ./build -o -path './build-*' \) -prune -o ! -type d -printf '%P\0'
	fi
}

# make_tarball FILE: the same bytes for the same sources.
make_tarball() {
	(cd "$source_dir" && list_sources | LC_ALL=C sort -zu |
		tar --create --null --files-from=- --ignore-failed-read --owner=0 --group=0 --numeric-owner \
			--mtime="$(sed -n 's/^ -- .*>  //p;T;q' debian/changelog)" \
			--transform="s,^,ibverbs-trace-$version/,S") | gzip -n >"$1"
}

# build_once KIND[-VARIANT] SETTINGS FUNCTION: runs FUNCTION in an empty folder that holds source.tar.gz,
# unless it has already made packages from these sources and settings.
build_once() {
	local work=$build_dir/package-${1%-*} stamp=$packages/.$1.stamp state
	mkdir -p "$packages"
	exec 9>"$packages/.${1%-*}.lock"
	flock 9
	rm -rf "$work"
	mkdir -p "$work"
	cd "$work" || exit
	make_tarball source.tar.gz
	state="$(sha256sum <source.tar.gz) $2"
	if [ ! -f "$stamp" ] || [ "$(<"$stamp")" != "$state" ]; then
		rm -f "$stamp"
		MAKEFLAGS=-j$jobs "$3" >&2 9>&-
		echo "$state" >"$stamp"
	fi
	cd "$packages" || exit
	rm -rf "$work"
}
