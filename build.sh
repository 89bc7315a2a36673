#!/bin/bash
# Install what is missing, build into build/, and run the demo, the tests or the benchmarks.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")"

usage() {
	cat <<-END
		Usage: ./build.sh [--yes | --no-install] [COMMAND] [-DCMAKE_OPTION=VALUE...] [-- ARGUMENT...]

		  (none)  build, into build/
		  demo    build, then record and explain a run on the software device shm0
		  test    build, then run every test; ARGUMENTs go to ctest
		  bench   build, then run the benchmarks, or those that ARGUMENTs name
		  deb     make Debian packages, in build/packages/
		  rpm     make RPM packages, in build/packages/

		Each first installs the Debian packages that it needs and that are missing. It names
		them, uses sudo when it must, and asks first on a terminal.

		  -y, --yes     do not ask
		  --no-install  only name what is missing
	END
}

refuse() {
	echo "build.sh: $*" >&2
	exit 2
}

configure_and_build() {
	local generator=()
	command -v cmake >/dev/null || refuse "cmake is not installed"
	if [ ! -f build/CMakeCache.txt ] && command -v ninja >/dev/null; then generator=(-GNinja); fi
	cmake "${generator[@]}" -B build "${options[@]}" >&2
	cmake --build build --parallel "$jobs" >&2
}

run_tests() {
	# Root's LTTng daemon is one for the machine, unless each test can have its own namespaces.
	if [ "$(id -u)" = 0 ] && ! unshare --mount --pid --fork --mount-proc true 2>/dev/null; then
		jobs=1
	fi
	cd build
	ctest --parallel "$jobs" --output-on-failure --no-tests=error "$@"
}

run_benchmarks() {
	local name missed=()
	for name; do [ -f "bench/$name/run.sh" ] || refuse "there is no benchmark '$name'"; done
	[ $# != 0 ] || for name in bench/*/run.sh; do set -- "$@" "$(basename "${name%/*}")"; done
	for name; do
		echo "== $name"
		BUILD=build bash "bench/$name/run.sh" || missed+=("$name")
	done
	[ ${#missed[@]} = 0 ] || { echo "Failed, or missed a target: ${missed[*]}" && exit 1; }
}

command='' install=() options=()
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
while [ $# != 0 ]; do
	case $1 in
	-h | --help | help) usage && exit ;;
	-y | --yes) install=(--yes) ;;
	--no-install) install=(--dry-run) ;;
	-D?*) options+=("$1") ;;
	--) shift && break ;;
	demo | test | bench | deb | rpm)
		[ -z "$command" ] || refuse "give one command, not both '$command' and '$1'"
		command=$1
		;;
	*) refuse "'$1' is not a command or an option; see ./build.sh --help" ;;
	esac
	shift
done
[ -n "$command" ] || [ $# = 0 ] || refuse "arguments after -- need a command"

# What cannot be installed may be there in another form, so the build has the last word.
subjects=(build ${command:+"$command"})
[ "$command" != bench ] || subjects+=(test-common)
buildlib/install-deps "${install[@]}" "${subjects[@]}" || echo "Going on without them." >&2

case $command in
deb | rpm) exec "buildlib/package-$command" "$@" ;;
*) configure_and_build ;;
esac
case $command in
demo) exec build/bin/ibvtrace demo "$@" ;;
test) run_tests "$@" ;;
bench) run_benchmarks "$@" ;;
*) echo "Built build/bin/ibvtrace." >&2 ;;
esac
