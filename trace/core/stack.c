// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Switches stacks with swapcontext(). A helper thread would not do: the caller may hold the dynamic
 * linker's lock, which the work needs.
 */
#include "trace/core/stack.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "util/debug.h"

#define MAPPING_SIZE (256 << 10)

/* AddressSanitizer and ThreadSanitizer cannot follow a change of stack. */
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

/* At the top of the mapping, above the stack. */
struct work {
	ucontext_t caller, callee;
	sigset_t blocked;
	void (*function)(void *);
	void *argument;
};

/* The signals of faults are never blocked. */
static void choose_signals(sigset_t *set, bool only_handled)
{
	struct sigaction action;

	sigemptyset(set);
	for (int signal = 1; signal < NSIG; signal++)
		if (signal != SIGSEGV && signal != SIGBUS && signal != SIGSYS &&
		    (!only_handled ||
		     (!sigaction(signal, NULL, &action) && action.sa_handler != SIG_DFL &&
		      action.sa_handler != SIG_IGN)))
			sigaddset(set, signal);
}

/* makecontext() passes only ints. */
static void enter(unsigned int high, unsigned int low)
{
	const struct work *work = (void *)(uintptr_t)((uint64_t)high << 32 | low);

	work->function(work->argument);
}

static void switch_stacks(struct work *work, char *bottom)
{
	uint64_t address = (uintptr_t)work;

	getcontext(&work->callee);
	work->callee.uc_stack = (stack_t){ .ss_sp = bottom, .ss_size = (char *)work - bottom };
	work->callee.uc_link = &work->caller;
	makecontext(&work->callee, (void (*)(void))enter, 2, (unsigned int)(address >> 32),
		    (unsigned int)address);
	swapcontext(&work->caller, &work->callee);
}

static bool call_on_new_stack(void (*function)(void *), void *argument, bool only_handled)
{
	char *mapping = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	struct work *work;
	sigset_t before;

	if (mapping == MAP_FAILED) {
		debug_stand_down("out of memory");
		return false;
	}
	mprotect(mapping, getpagesize(), PROT_NONE);
	work = (struct work *)(mapping + MAPPING_SIZE) - 1;
	work->function = function;
	work->argument = argument;
	choose_signals(&work->blocked, only_handled);
	pthread_sigmask(SIG_BLOCK, &work->blocked, &before);
	if (__sanitizer_print_stack_trace)
		function(argument);
	else
		switch_stacks(work, mapping);
	munmap(mapping, MAPPING_SIZE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return true;
}

/* Ctrl-C must still end a program that waits for a daemon here. */
bool stack_call(void (*function)(void *), void *argument)
{
	return call_on_new_stack(function, argument, true);
}

bool stack_call_briefly(void (*function)(void *), void *argument)
{
	return call_on_new_stack(function, argument, false);
}
