/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Evidence of waiting: who still polls, and how far each queue has got. See definitions.h.
 *
 * The data path only counts. The tracer's thread reads the counts in rounds, and writes an event
 * for each object whose counts have changed, and then one `progress`. Counts are running totals, so
 * a lost round costs only its timing. Tallies do not count these events. Once traffic has stood
 * still for a second, unchanged objects are written again.
 *
 * `from_start` is 1 if an object has been counted since it was made. If it is 0, the counts begin
 * at some later point, and only their changes mean anything.
 */
#pragma once

/* clang-format off */

/*
 * Ends each round, even one with no change, and so shows that the process is alive and not stopped.
 * The next is due in `next_ms`. The totals cover all of its objects, also destroyed ones.
 *
 * It has been counted for `counted_ns`. Its last post or completion was seen `still_ns` ago, and its
 * last empty poll `unpolled_ns` ago: 0 means in this round, and `counted_ns` means never. `armed`
 * CQs await an event, and `sleepers` threads sleep in ibv_get_cq_event(). `behind` objects have
 * changed and are left for a later round. A `full` round goes with a state dump, and lists all
 * objects with any count. It drives `sampled` QPs itself, and its polls for those cannot be seen.
 */
#define EV_LAYOUT_progress(F, G) \
	F(U64, empty_polls) F(U64, sends) F(U64, recvs) F(U64, completions) F(U64, counted_ns) \
	F(U64, still_ns) F(U64, unpolled_ns) F(U32, armed) F(U32, sleepers) F(U32, behind) \
	F(U32, next_ms) F(U32, sampled) F(U8, full)

/*
 * `armed` is 1 from ibv_req_notify_cq() until the program gets the event. `sleepers` threads sleep
 * in ibv_get_cq_event() on its channel, the first for `asleep_ns` so far. In the rare case that
 * `shared` is 1, `empty_polls` includes those of another CQ of the process.
 *
 * Where requests are not recorded, what an extended poll gives is counted only as `unassigned`. The
 * CQ's QPs then lack those completions, and their `from_start` is 0.
 */
#define EV_LAYOUT_cq_progress(F, G) \
	F(U64, empty_polls) F(U64, unassigned) F(U64, asleep_ns) F(U32, cq) F(U32, sleepers) \
	F(U8, armed) F(U8, shared) F(U8, from_start)

/*
 * `sends` are all requests on the send queue. Of these, `signaled` will give a completion, and
 * `one_sided` take no receive at the peer. `recv_completions` includes those from an SRQ. Failed
 * completions count only as `errors`. The last post or completion was seen `still_ns` ago.
 *
 * In a full round, a connected QP that is not counted `from_start` is asked for the next PSN that it
 * will send and the next that it expects. Otherwise these are EV_UNKNOWN.
 */
#define EV_LAYOUT_qp_progress(F, G) \
	F(U64, sends) F(U64, signaled) F(U64, one_sided) F(U64, recvs) F(U64, send_completions) \
	F(U64, recv_completions) F(U64, errors) F(U64, still_ns) F(U32, qp) F(U32, qp_num) \
	F(U32, sq_psn) F(U32, rq_psn) F(U8, from_start)

#define EV_LAYOUT_srq_progress(F, G) F(U64, recvs) F(U32, srq) F(U8, from_start)

/*
 * How long the live threads of a process, the tracer's apart, have run, and how long they have been
 * runnable while they waited for a CPU. Both are totals, which fall when a thread ends. Threads
 * that have ended ran for `ended_ns`. It is written at the first new object, and at exit.
 */
#define EV_LAYOUT_cpu_time(F, G) F(U64, running_ns) F(U64, queued_ns) F(U64, ended_ns)

/* The rest are the recorder's. `process` and `process_ns` are as in process_begin. */

/*
 * A look at a live process: when it has changed, and before a snapshot or the recording's end. It
 * has looked like this for `unchanged_ns`. `stopped` is by a signal or a debugger. Of its `threads`,
 * which leave out the tracer's, `running` are runnable. A thread_state follows for the first 16.
 */
#define EV_LAYOUT_process_state(F, G) \
	F(U64, unchanged_ns) F(U32, process) F(U32, process_ns) F(U32, threads) F(U32, running) \
	F(U8, stopped)

/*
 * `state` is running, sleeping, blocked (uninterruptibly) or stopped. `waits_in` is the kernel's
 * function or the system call, such as futex_wait; it is empty if that is not known.
 */
#define EV_LAYOUT_thread_state(F, G) \
	F(U32, process) F(U32, process_ns) F(U32, tid) F(STRING, name) F(STRING, state) \
	F(STRING, waits_in)

/* The same as cpu_time, while the process runs. */
#define EV_LAYOUT_process_cpu(F, G) \
	F(U64, running_ns) F(U64, queued_ns) F(U64, ended_ns) F(U32, process) F(U32, process_ns)

/*
 * On a machine with several NUMA nodes: `device` is attached to `device_node`, and `cpu_nodes` has
 * a bit for each node on which one of the process's threads may run.
 */
#define EV_LAYOUT_placement(F, G) \
	F(X64, cpu_nodes) F(U32, process) F(U32, process_ns) F(U8, device_node) F(STRING, device)

/* The job is being ended from outside: `ibvtrace record` got this signal `late_ns` ago. */
#define EV_LAYOUT_job_signal(F, G) F(U64, late_ns) F(U32, signal)

/* The recorded command, such as mpirun or timeout, has ended. `status` is wait()'s. */
#define EV_LAYOUT_command_end(F, G) F(S32, status)

#define EV_PROGRESS_LAYOUTS(X) \
	X(progress) X(cq_progress) X(qp_progress) X(srq_progress) X(process_state) X(thread_state) \
	X(job_signal) X(command_end) X(process_cpu) X(cpu_time) X(placement)

#define EV_PROGRESS_EVENTS(X) \
	X(PROGRESS, progress, progress, PROGRESS) \
	X(CQ_PROGRESS, cq_progress, cq_progress, PROGRESS) \
	X(QP_PROGRESS, qp_progress, qp_progress, PROGRESS) \
	X(SRQ_PROGRESS, srq_progress, srq_progress, PROGRESS) \
	X(PROCESS_STATE, process_state, process_state, HOST) \
	X(THREAD_STATE, thread_state, thread_state, HOST) \
	X(JOB_SIGNAL, job_signal, job_signal, HOST) \
	X(COMMAND_END, command_end, command_end, HOST) \
	X(PROCESS_CPU, process_cpu, process_cpu, HOST) \
	X(CPU_TIME, cpu_time, cpu_time, PROGRESS) \
	X(PLACEMENT, placement, placement, HOST)

/* clang-format on */
