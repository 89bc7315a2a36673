# shellcheck shell=bash
# Fetches rdma-core 65, which has another private ABI, and builds the same source against it.
source "$(dirname "$0")/../../lib.sh"

newer=$BUILD/tests/vm/newer
if [ ! -f "$newer/fetched" ]; then
	need micromamba
	rm -rf "$newer"
	micromamba create --yes --quiet --prefix "$newer/prefix" --override-channels \
		--channel conda-forge rdma-core=65.0
	touch "$newer/fetched"
fi

# Only libibverbs is to come from there.
mkdir -p "$newer/pkgconfig"
cp -u "$newer/prefix/lib/pkgconfig/libibverbs.pc" "$newer/pkgconfig"
PKG_CONFIG_PATH=$newer/pkgconfig cmake -S "$SOURCE" -B "$newer/build" -DENABLE_WERROR=1 \
	-DBUILD_TESTING=0 -DCMAKE_INSTALL_PREFIX="$newer/prefix" -DCMAKE_INSTALL_LIBDIR=lib \
	-DDRIVER_DIR="$newer/prefix/etc/libibverbs.d" >configure.log
expect_match configure.log 'private ABI: 65$'
cmake --build "$newer/build" --parallel "$(nproc)" >build.log 2>&1 || fail "$(tail -n 40 build.log)"
