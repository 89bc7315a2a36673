# shellcheck shell=bash
# What lives in other people's processes exports almost nothing, and the loader and the core need
# only libc.
source "$(dirname "$0")/hook.sh"
need nm readelf

exported() { nm -D --defined-only --format=just-symbols "$1" | sort | xargs; }
needed() { readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | grep -vE '^(ld-linux|lib(c|dl|pthread)\.so)' | xargs; }

core=$BUILD/lib/libibvtrace-core.so
expect_eq "the loader's symbols" "_verbs_init_and_alloc_context ibv_get_device_index" "$(exported "$LOADER")"
expect_eq "the core's symbols" \
	"ibvt_core_adopt ibvt_core_emit ibvt_core_hook ibvt_core_hook_cm ibvt_core_intercept ibvt_core_watch_stages ibvt_core_wr_abort" "$(exported "$core")"
expect_eq "the loader's libraries" libibvtrace-core.so "$(needed "$LOADER")"
expect_eq "the core's libraries" "" "$(needed "$core")"

for provider in bnxt_re cxgb4 efa erdma hfi1verbs hns ionic ipathverbs irdma mana mlx4 mlx5 mthca \
	ocrdma qedr rdmacm rxe siw vmw_pvrdma generic; do
	expect_eq "$provider's symbols" ibvtrace_sink "$(exported "$BUILD/lib/lib${provider}trace-rdmav$PABI.so")"
done
