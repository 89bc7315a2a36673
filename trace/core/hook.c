// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Puts the core's wrappers into every verbs context, in a program and a libibverbs that were built
 * without knowing of us.
 *
 * When a device is opened, its provider passes a table of ops to libibverbs' verbs_set_ops(). So:
 *
 * 1. ibvt_core_hook() rewrites the GOT slot through which each loaded provider calls
 *    verbs_set_ops(). It also rewrites libibverbs' slot for dlopen(), to hook the providers that
 *    are loaded later.
 * 2. hooked_set_ops() passes the provider's call on unchanged. The first time, it then measures the
 *    private layouts of the running libibverbs (abi/verbs_abi.h).
 * 3. wrap_context() saves the provider's ops in the registry, and calls verbs_set_ops() again with
 *    our wrappers of the control calls. The data path is wrapped only on demand, by arm.c.
 *
 * If a step fails, the context keeps the provider's own ops and the program runs untraced.
 */
#include "trace/core/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/elf.h"
#include "trace/core/cm.h"
#include "trace/core/control.h"
#include "trace/core/core.h"
#include "trace/core/devx.h"
#include "trace/core/lifecycle.h"
#include "trace/core/recorder.h"
#include "trace/core/sleepers.h"
#include "trace/core/stack.h"
#include "util/debug.h"

#define MAX_PROVIDERS 64

struct verbs_abi hook_abi;
struct hook_library hook_library;

/*
 * verbs_set_ops() of the first libibverbs that we meet. Providers of other copies are left alone.
 */
static _Atomic(verbs_set_ops_fn) real_set_ops;

bool hook_refused(void)
{
	const char *setting = getenv("IBVTRACE");

	return setting && !strcmp(setting, "0");
}

static const char *file_of(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) ? info.dli_fname : "an unknown library";
}

static int find_functions(void *library, struct error *error)
{
	hook_library.qp_to_qp_ex = dlsym(library, "ibv_qp_to_qp_ex");
	hook_library.reg_dmabuf_command = dlsym(library, VERBS_REG_DMABUF_COMMAND);
	/* A preloaded provider, such as shm, answers for its own device and passes on the rest. */
	hook_library.query_gid = dlsym(RTLD_DEFAULT, "_ibv_query_gid_ex");
	if (!hook_library.query_gid)
		hook_library.query_gid = dlsym(library, "_ibv_query_gid_ex");
	if (!hook_library.query_gid)
		return error_set(error, "it has no _ibv_query_gid_ex()");
	if (hook_abi.set_ops != real_set_ops)
		return error_set(error, "providers call another verbs_set_ops() than its own");
	return 0;
}

static bool calibrate(void)
{
	void *library = NULL;
	struct error error;
	Dl_info info;

	if (dladdr((void *)real_set_ops, &info))
		library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (!library) {
		debug_stand_down("verbs_set_ops() is not in a shared library");
		return false;
	}
	if (verbs_abi_calibrate(library, &hook_abi, &error) || find_functions(library, &error)) {
		debug_stand_down("%s is not understood: %s", info.dli_fname, error.text);
		return false;
	}
	if (!elf_redirect((void *)real_set_ops, "read", sleepers_read))
		debug_say("cannot see threads sleep in ibv_get_cq_event()");
	debug_say("calibrated %s: verbs_context has %zu bytes, ibv_qp_ex %zu, ibv_port_attr %zu",
		  info.dli_fname, hook_abi.context_offset + sizeof(struct ibv_context),
		  hook_abi.qp_ex_size, hook_abi.port_attr_size);
	return true;
}

static _Atomic(enum { UNTRIED, UNDERSTOOD, UNKNOWN }) verdict;

static bool is_understood(void)
{
	if (verdict == UNTRIED && lifecycle_begin_setup()) {
		if (verdict == UNTRIED)
			verdict = calibrate() ? UNDERSTOOD : UNKNOWN;
		dlerror();
		lifecycle_end_setup();
	}
	if (verdict == UNTRIED)
		debug_stand_down("a device was opened while the tracer could not be set up");
	return verdict == UNDERSTOOD;
}

/* Whether `set_ops` belongs to the first libibverbs that we met. `user` is for the message. */
static bool is_first_library(verbs_set_ops_fn set_ops, const void *user)
{
	verbs_set_ops_fn first = NULL;

	if (atomic_compare_exchange_strong(&real_set_ops, &first, set_ops) || first == set_ops)
		return true;
	debug_stand_down("%s uses a second copy of libibverbs", file_of(user));
	return false;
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

/*
 * A provider may call verbs_set_ops() several times for one context. Any op that is not our wrapper
 * has been set since we last looked, and is saved as the real one.
 */
static bool wrap_context(struct ibv_context *verbs, struct tracked_device *device)
{
	struct tracked_context *context = registry_find(verbs, OBJECT_CONTEXT);
	struct verbs_ops current, wrappers = {};
	verbs_fn table[VERBS_MAX_SLOTS];

	control_wrap_device(&wrappers);
	control_wrap_memory(&wrappers);
	control_wrap_queues(&wrappers);
	control_wrap_qps(&wrappers);
	verbs_abi_current(&hook_abi, verbs, &current);
	/*
	 * With no wrapper in place this is a new context, even if a failed open has left an entry
	 * at its address.
	 */
	if (!has_any(&current, &wrappers))
		context = registry_add(NULL, verbs, OBJECT_CONTEXT);
	if (!context)
		return false;
	context->object.device = device;
	for (int op = 0; op < VERBS_OP_COUNT; op++) {
		if (!op_at(&current, op))
			set_op_at(&wrappers, op, NULL);
		else if (op_at(&current, op) != op_at(&wrappers, op))
			set_op_at(&context->real, op, op_at(&current, op));
	}
	verbs_abi_table(&hook_abi, &wrappers, table);
	real_set_ops(verbs_abi_start(&hook_abi, verbs), table);
	return true;
}

/* A provider's call to verbs_set_ops(), which has been passed on already. */
struct adoption {
	struct verbs_context_start *start;
	const void *table;
	const void *caller;
	bool wrapped;
};

/* Its own calls pass no op. The profiler has no use for DevX, so that needs a trace library. */
static void watch_mlx5(struct ibv_context *verbs, const void *provider, bool traced)
{
	if (hook_library.reg_dmabuf_command)
		elf_redirect(provider, VERBS_REG_DMABUF_COMMAND, control_reg_dmabuf_command);
	if (traced) {
		devx_watch(verbs, (void *)real_set_ops);
		init_obj_watch(provider);
	}
}

static void adopt_on_own_stack(void *argument)
{
	struct adoption *adoption = argument;
	struct ibv_context *verbs;
	struct tracked_device *device;
	const void *provider;
	Dl_info info;

	if (!is_understood())
		return;
	/* After a tail call the return address is not in the provider, but a static table is. */
	provider = dladdr(adoption->table, &info) ? adoption->table : adoption->caller;
	verbs = verbs_abi_context(&hook_abi, adoption->start);
	if (!verbs || !verbs->device) {
		debug_stand_down("%s made a context of an unknown layout", file_of(provider));
		return;
	}
	device = providers_open_device(provider, verbs->device->name);
	if (device) {
		core_lock();
		adoption->wrapped = wrap_context(verbs, device);
		core_unlock();
	}
	if (device && adoption->wrapped && !strcmp(device->provider->name, "mlx5"))
		watch_mlx5(verbs, provider, device_sink(device));
	if (adoption->wrapped)
		debug_say("wrapped the ops of %s", verbs->device->name);
	else
		debug_stand_down("cannot keep track of %s", verbs->device->name);
}

/* mlx5 sets a context's ops in two calls. By the second, the tracer has been set up. */
static bool is_adopted(struct verbs_context_start *start)
{
	return verdict == UNDERSTOOD &&
	       registry_id(verbs_abi_context(&hook_abi, start), OBJECT_CONTEXT);
}

static void adopt_context(struct verbs_context_start *start, const void *table, const void *caller)
{
	struct adoption adoption = { start, table, caller };
	int saved = errno;

	if (!(is_adopted(start) ? stack_call_briefly : stack_call)(adopt_on_own_stack, &adoption))
		debug_stand_down("no memory for a stack");
	if (!adoption.wrapped)
		recorder_report_untraced();
	errno = saved;
}

static void hooked_set_ops(struct verbs_context_start *start, const void *table)
{
	real_set_ops(start, table);
	adopt_context(start, table, __builtin_return_address(0));
}

EXPORT verbs_adopt_fn ibvt_core_adopt;

void ibvt_core_adopt(verbs_set_ops_fn set_ops, struct verbs_context_start *start, const void *table)
{
	if (!hook_refused() && is_first_library(set_ops, table))
		adopt_context(start, table, __builtin_return_address(0));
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
		char *path;

		if (asprintf(&path, "%s/%s", folders[i].dls_name, name) < 0)
			break;
		if (!access(path, F_OK))
			found = dlopen(path, flags);
		free(path);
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

static void redirect(struct elf_slot slot, const char *name, void *replacement)
{
	if (elf_write(slot, replacement))
		debug_say("hooked %s() in %s", name, file_of(slot.address));
	else
		debug_stand_down("cannot hook %s() in %s: %m", name, file_of(slot.address));
}

static void hook_providers(void)
{
	struct elf_slot slots[MAX_PROVIDERS];
	int count = elf_find_imports("verbs_set_ops", false, slots, MAX_PROVIDERS);

	for (int i = 0; i < count; i++) {
		verbs_set_ops_fn real;

		if (*slots[i].address == (void *)hooked_set_ops)
			continue;
		real = resolve_set_ops(slots[i]);
		if (!real)
			debug_stand_down("cannot find the libibverbs of %s",
					 file_of(slots[i].address));
		else if (real != hooked_set_ops && is_first_library(real, slots[i].address))
			redirect(slots[i], "verbs_set_ops", hooked_set_ops);
	}
}

static void hook_driver_loading(void)
{
	struct elf_slot slots[4];
	int count = elf_find_imports("dlopen", true, slots, ARRAY_SIZE(slots));
	Dl_info info;

	for (int i = 0; i < count; i++)
		if (dladdr(slots[i].address, &info) && *slots[i].address != (void *)hooked_dlopen)
			redirect(slots[i], "dlopen", hooked_dlopen);
}

EXPORT void ibvt_core_hook(const void *loader)
{
	int saved = errno;

	if (!hook_refused()) {
		providers_set_loader(loader);
		hook_providers();
		hook_driver_loading();
		if (loader)
			cm_watch();
	} else if (loader) {
		debug_stand_down("IBVTRACE=0 is set");
	}
	errno = saved;
}
