# shellcheck shell=bash
# What each package must hold, by its role, with LIB for the library folder.

PROVIDERS="bnxt_re cxgb4 efa erdma generic hfi1verbs hns ionic ipathverbs irdma mana mlx4 mlx5 mthca
	ocrdma qedr rdmacm rxe shm siw vmw_pvrdma"

man_pages() {
	local page
	for page in "$SOURCE"/docs/man/*."$1".md; do
		echo "/usr/share/man/man$1/$(basename "$page" .md)"
	done
}

files_of_role() {
	local provider
	case $1 in
	trace)
		for provider in '' $PROVIDERS; do echo "LIB/libibverbs/lib${provider}trace-rdmav$PABI.so"; done
		echo /usr/share/ibverbs-trace/update-driver
		;;
	tools)
		printf '%s\n' /usr/bin/ibvtrace /usr/share/bash-completion/completions/ibvtrace \
			LIB/ibverbs-trace/ibvtrace-{sampler,witness,workload}
		man_pages 1
		man_pages 7
		;;
	autoload)
		printf '%s\n' /etc/ld.so.conf.d/ARCH-ibverbs-trace.conf \
			LIB/ibverbs-trace/autoload/lib{efa,mlx5}.so{,.1} LIB/libibverbs/libibvtrace-autoload-{efa,mlx5}.so
		;;
	shm) echo "LIB/libibverbs/libshm-rdmav$PABI.so" ;;
	core) echo LIB/ibverbs-trace/libibvtrace-core.so ;;
	profiler) echo LIB/libibprof.so.0 ;;
	stage) echo LIB/libibvtrace-stage.so.1 ;;
	devel)
		printf '%s\n' /usr/include/ibvtrace/stage.h LIB/lib{ibprof,ibvtrace-stage}.so \
			LIB/pkgconfig/ibvtrace-stage.pc LIB/ibprof/include/ibprof_api.h \
			LIB/ibprof/lib/{libibprof.so{,.0},libibvtrace-stage.so.1,ibverbs-trace} \
			LIB/ibprof/lib/pkgconfig/libibprof.pc
		man_pages 3
		;;
	esac
}

# expect_contents ROLE: standard input lists a package's files. Documentation is checked apart.
expect_contents() {
	sed -E 's,^\./,/,; s,\.gz$,,; s,^/usr/lib(64|/[^/]*-linux-gnu)/,LIB/,; s,(conf\.d/).*(-ibverbs-),\1ARCH\2,' |
		grep -vE '/$|^/usr/share/(doc|licenses|lintian)/|/\.build-id' | sort >actual
	files_of_role "$1" | sort | diff - actual || fail "the $1 package has other files"
}

# expect_lttng ROLE FILE: only three packages may depend on LTTng, or on a package that does.
# None may bring in the fronts.
expect_lttng() {
	[ "$1" = autoload ] || ! grep autoload "$2" || fail "the $1 package brings in the fronts"
	case $1 in
	autoload) expect_match "$2" 'ibverbs-trace(\(.*\))? \(?= ' ;;
	trace) expect_match "$2" 'lttng-ust' ;;
	tools) expect_match "$2" 'lttng-tools' ;;
	*) ! grep -E 'lttng|ibverbs-trace($|[ (]|-tools)' "$2" || fail "the $1 package needs LTTng" ;;
	esac
}

# expect_hardened FILE
expect_hardened() {
	readelf -dlSW --dyn-syms "$1" >elf
	for sign in BIND_NOW GNU_RELRO __stack_chk_fail '__[a-z]*printf_chk' gnu_debuglink; do
		expect_match elf "$sign"
	done
}
