// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Gets between the providers and libibverbs, and puts our wrappers into each new context. */
#include "trace/core/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trace/core/control.h"
#include "trace/core/core.h"
#include "trace/core/lifecycle.h"
#include "util/elf.h"

#define MAX_PROVIDERS 64

struct verbs_abi hook_abi;
struct hook_library hook_library;

/* Of the first libibverbs that we meet. Providers of any other copy are left alone. */
static _Atomic(verbs_set_ops_fn) real_set_ops;

bool hook_refused(void)
{
	const char *setting = getenv("IBVTRACE");

	return setting && !strcmp(setting, "0");
}

static bool calibrate(void)
{
	struct error unused;
	void *library;
	Dl_info info;

	if (!dladdr((void *)real_set_ops, &info))
		return false;
	library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (!library || verbs_abi_calibrate(library, &hook_abi, &unused))
		return false;
	hook_library.qp_to_qp_ex = dlsym(library, "ibv_qp_to_qp_ex");
	/* A preloaded provider, such as shm, answers for its own device and passes on the rest. */
	hook_library.query_gid = dlsym(RTLD_DEFAULT, "_ibv_query_gid_ex");
	if (!hook_library.query_gid)
		hook_library.query_gid = dlsym(library, "_ibv_query_gid_ex");
	return hook_library.query_gid && hook_abi.set_ops == real_set_ops;
}

static bool is_understood(void)
{
	static _Atomic(enum { UNTRIED, UNDERSTOOD, UNKNOWN }) verdict;

	if (verdict == UNTRIED && lifecycle_begin_setup()) {
		if (verdict == UNTRIED)
			verdict = calibrate() ? UNDERSTOOD : UNKNOWN;
		dlerror();
		lifecycle_end_setup();
	}
	return verdict == UNDERSTOOD;
}

static verbs_fn op_at(const struct verbs_ops *ops, int op)
{
	verbs_fn function;

	memcpy(&function, (const char *)ops + op * sizeof(function), sizeof(function));
	return function;
}

static void set_op_at(struct verbs_ops *ops, int op, verbs_fn function)
{
	memcpy((char *)ops + op * sizeof(function), &function, sizeof(function));
}

static bool has_any(const struct verbs_ops *ops, const struct verbs_ops *wrappers)
{
	for (int op = 0; op < VERBS_OP_COUNT; op++)
		if (op_at(ops, op) && op_at(ops, op) == op_at(wrappers, op))
			return true;
	return false;
}

/* A provider may set ops several times, so each op that is not our wrapper is the newest real. */
static void wrap_context(struct verbs_context *verbs, struct device *device)
{
	struct context *context = registry_find(&verbs->context, OBJECT_CONTEXT);
	struct verbs_ops current, wrappers = {};
	verbs_fn table[VERBS_MAX_SLOTS];

	control_wrap_device(&wrappers);
	control_wrap_memory(&wrappers);
	control_wrap_queues(&wrappers);
	control_wrap_qps(&wrappers);
	verbs_abi_current(&hook_abi, verbs, &current);
	/* An entry may also be that of an open that failed, at the same address. */
	if (!has_any(&current, &wrappers))
		context = registry_add(NULL, &verbs->context, OBJECT_CONTEXT);
	if (!context)
		return;
	context->object.device = device;
	for (int op = 0; op < VERBS_OP_COUNT; op++) {
		if (!op_at(&current, op))
			set_op_at(&wrappers, op, NULL);
		else if (op_at(&current, op) != op_at(&wrappers, op))
			set_op_at(&context->real, op, op_at(&current, op));
	}
	verbs_abi_table(&hook_abi, &wrappers, table);
	real_set_ops(verbs, table);
}

static void adopt_context(struct verbs_context *verbs, const void *provider_code)
{
	struct device *device = providers_open_device(provider_code, verbs->context.device->name);

	if (device) {
		core_lock();
		wrap_context(verbs, device);
		core_unlock();
	}
}

static void hooked_set_ops(struct verbs_context *verbs, const void *ops)
{
	const void *caller = __builtin_return_address(0);
	Dl_info info;
	int saved;

	real_set_ops(verbs, ops);
	saved = errno;
	/* A constant table names the provider even after a tail call. */
	if (verbs->context.device && is_understood())
		adopt_context(verbs, dladdr(ops, &info) ? ops : caller);
	errno = saved;
}

/* dlopen() searches its caller's run path, which must remain libibverbs' and not become ours. */
static void *open_as_libibverbs(const char *name, int flags, const void *caller)
{
	void *library = NULL, *found = NULL;
	Dl_serinfo size, *search = NULL;
	Dl_info info;

	if (!name || strchr(name, '/'))
		return dlopen(name, flags);
	found = dlopen(name, flags | RTLD_NOLOAD);
	if (!found && dladdr(caller, &info))
		library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (library && !dlinfo(library, RTLD_DI_SERINFOSIZE, &size))
		search = malloc(size.dls_size);
	if (search) {
		*search = size;
		dlinfo(library, RTLD_DI_SERINFO, search);
	}
	for (unsigned int i = 0; search && !found && i < search->dls_cnt; i++) {
		const Dl_serpath *folders = search->dls_serpath;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", folders[i].dls_name, name);
		if (!access(path, F_OK))
			found = dlopen(path, flags);
	}
	free(search);
	/* Last, so that a failure leaves the dlerror() that libibverbs would have had. */
	return found ? found : dlopen(name, flags);
}

static void *hooked_dlopen(const char *name, int flags)
{
	void *library = open_as_libibverbs(name, flags, __builtin_return_address(0));

	if (library)
		ibvt_core_hook(NULL);
	return library;
}

/*
 * dladdr() waits for the dynamic linker's lock, so after it the slot's object is no longer being
 * relocated by another thread.
 */
static bool points_outward(struct elf_slot slot)
{
	Dl_info holder, target;

	return dladdr(slot.address, &holder) && dladdr(*slot.address, &target) &&
	       holder.dli_fbase != target.dli_fbase;
}

/* What a provider's slot leads to, also when it is bound lazily and still points at the PLT. */
static verbs_set_ops_fn resolve_set_ops(struct elf_slot slot)
{
	void *real = points_outward(slot) ? *slot.address : dlsym(RTLD_DEFAULT, "verbs_set_ops");

	if (!real) {
		void *library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);

		real = library ? dlsym(library, "verbs_set_ops") : NULL;
	}
	dlerror();
	return (verbs_set_ops_fn)real;
}

static void hook_providers(void)
{
	struct elf_slot slots[MAX_PROVIDERS];
	int count = elf_find_imports("verbs_set_ops", false, slots, MAX_PROVIDERS);

	for (int i = 0; i < count; i++) {
		verbs_set_ops_fn first = NULL, real;

		if (*slots[i].address == (void *)hooked_set_ops)
			continue;
		real = resolve_set_ops(slots[i]);
		if (real && real != hooked_set_ops &&
		    (atomic_compare_exchange_strong(&real_set_ops, &first, real) || first == real))
			elf_write(slots[i], hooked_set_ops);
	}
}

static void hook_driver_loading(void)
{
	struct elf_slot slots[4];
	int count = elf_find_imports("dlopen", true, slots, ARRAY_SIZE(slots));
	Dl_info info;

	for (int i = 0; i < count; i++)
		if (dladdr(slots[i].address, &info) && *slots[i].address != (void *)hooked_dlopen)
			elf_write(slots[i], hooked_dlopen);
}

EXPORT void ibvt_core_hook(const void *loader)
{
	int saved = errno;

	if (!hook_refused()) {
		providers_set_loader(loader);
		hook_providers();
		hook_driver_loading();
	}
	errno = saved;
}
