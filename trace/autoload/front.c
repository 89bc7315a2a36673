// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A front has no code and no symbols. It gets the tracer into a program that loads libmlx5 or
 * libefa itself, for which libibverbs reads no driver file.
 *
 * The front has the provider's SONAME, and lies in a folder that ldconfig searches before the
 * system's. So the dynamic linker finds it first, and follows its dynamic section:
 *
 *   NEEDED     LIBDIR/libmlx5.so.1            ld.bfd ignores AUXILIARY, and finds the symbols here.
 *   AUXILIARY  LIBDIR/libmlx5.so.1            Puts the real library ahead of the front.
 *   AUXILIARY  libmlx5.so.1                   Now means the real one, so version checks go there.
 *   AUXILIARY  libibvtrace-autoload-mlx5.so   Starts the tracer (start.c). It may be missing.
 *
 * Nothing here depends on the release of rdma-core. It does depend on how glibc orders a filter and
 * its auxiliaries, which tests/packages/autoload.sh checks. Before 2.32, glibc could not dlopen() a
 * filter. It still loses count of a dlmopen() namespace whose first library is one, and ends the
 * program at exit with an assertion.
 *
 * A front is never unloaded, and so neither is its provider. The core keeps libibverbs loaded, and
 * libibverbs would be left with a pointer into a provider that had gone.
 */
