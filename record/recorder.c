// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/recorder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "format/recorder_protocol.h"
#include "record/daemon.h"
#include "record/folder.h"
#include "record/worker.h"
#include "util/clock.h"
#include "util/subprocess.h"

/* liblttng-ctl waits for ever on a daemon that is stopped or stuck. */
#define REPLY_WAIT_S 30

struct recorder {
	struct subprocess worker;
	struct worker_reply ready;
};

/*
 * Keeps only standard error and `socket`. A launcher waits until all who hold its pipes have closed
 * them, and so do the peers of any socket that we inherited.
 */
static void close_inherited(int socket)
{
	int null = open("/dev/null", O_RDWR);
	const struct dirent *entry;
	DIR *open_fds;

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	/* Standard error is closed, or is a file of ours that exec would close in the helpers. */
	if (fcntl(STDERR_FILENO, F_GETFD))
		dup2(null, STDERR_FILENO);

	open_fds = opendir("/proc/self/fd");
	while (open_fds && (entry = readdir(open_fds))) {
		int number = atoi(entry->d_name);

		if (number > STDERR_FILENO && number != socket && number != dirfd(open_fds))
			close(number);
	}
	if (open_fds)
		closedir(open_fds);
}

static int run_worker(void *options, int socket)
{
	struct rlimit files;
	sigset_t all;

	/* A signal that ends the job must not end us. We stop when the socket closes. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	/* The helpers inherit this, and are stopped with that signal. */
	signal(SIGTERM, SIG_DFL);
	setsid();
	prctl(PR_SET_NAME, "ibvtrace-worker");

	close_inherited(socket);
	/* The daemons inherit this, and need several descriptors for each CPU. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	worker_run(options, socket);
	return 0;
}

/*
 * The daemons of LTTng 2.13 deadlock if the disk has no room for a process's metadata. Ours is then
 * killed, or it would keep every later recording from starting.
 */
static int give_up(struct recorder *recorder, struct error *error)
{
	const char *folder = recorder->ready.info.folder;

	recorder->worker.pid = 0; /* so that we do not wait for it */
	if (!folder_has_run_out(folder))
		return error_set(error,
				 "the LTTng session daemon has not answered for %d s; "
				 "the recording will be closed when it does",
				 REPLY_WAIT_S);
	if (*recorder->ready.lttng_home)
		setenv("LTTNG_HOME", recorder->ready.lttng_home, 1);
	return error_set(
		error, "the disk that holds %s is full, and the trace is incomplete%s", folder,
		daemon_release(DAEMON_BROKEN) ? "" : "; restart lttng-sessiond, which hangs");
}

/* Returns 0 for any reply but a failure. After a failure the worker is gone or left to itself. */
static int await_reply(struct recorder *recorder, struct worker_reply *reply, struct error *error)
{
	struct pollfd waiting = { .fd = recorder->worker.socket, .events = POLLIN };

	for (int timeout_ms = REPLY_WAIT_S * 1000;;) {
		int ready = poll(&waiting, 1, timeout_ms);
		ssize_t size;

		if (!ready)
			return give_up(recorder, error);
		size = recv(recorder->worker.socket, reply, sizeof(*reply), MSG_DONTWAIT);
		/* A reset only says that the worker ended with a request of ours unread. */
		if (size < 0 && (errno == EINTR || errno == EAGAIN || errno == ECONNRESET))
			continue;
		if (size != sizeof(*reply) && *recorder->ready.info.session)
			return error_set(
				error,
				"the recording process ended unexpectedly, and its session "
				"may still be running, as may others whose names begin alike; "
				"end it with 'lttng destroy %s'",
				recorder->ready.info.session);
		if (size != sizeof(*reply))
			return error_set(error, "the recording process ended unexpectedly");
		if (reply->kind == WORKER_FAILED)
			return error_set(error, "%s", reply->error.text);
		if (reply->kind != WORKER_BUSY && reply->kind != WORKER_CHECKING)
			return 0;
		timeout_ms = reply->kind == WORKER_CHECKING ? -1 : REPLY_WAIT_S * 1000;
	}
}

static void recorder_free(struct recorder *recorder)
{
	subprocess_wait(&recorder->worker);
	free(recorder);
}

struct recorder *recorder_start(const struct recorder_options *options, struct error *error)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder) {
		error_set(error, "out of memory");
		return NULL;
	}
	if (subprocess_call(&recorder->worker, "the recorder", SOCK_SEQPACKET, run_worker,
			    (void *)options, error) ||
	    await_reply(recorder, &recorder->ready, error)) {
		recorder_free(recorder);
		return NULL;
	}
	return recorder;
}

const struct recorder_info *recorder_info(const struct recorder *recorder)
{
	return &recorder->ready.info;
}

/* On a large host LTTng alone would use up the usual limit of 1024. */
static void make_room_for(unsigned int descriptors)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) || descriptors < files.rlim_cur / 8)
		return;
	files.rlim_cur = MIN(files.rlim_cur + descriptors, files.rlim_max);
	setrlimit(RLIMIT_NOFILE, &files);
}

int recorder_export(const struct recorder *recorder, struct error *error)
{
	const char *outer = getenv(RECORDER_VARIABLE) ?: "", *home = recorder->ready.lttng_home;
	char *value;
	int ret;

	make_room_for(recorder->ready.descriptors);
	if (asprintf(&value, "%s%s%s", outer, *outer ? "," : "", recorder->ready.addresses) < 0)
		return error_errno(error, "cannot set the environment");
	/* lttng-ust's own 3 s are too few for a host's ranks when all register at once. */
	ret = setenv(RECORDER_VARIABLE, value, 1) ||
	      setenv("LTTNG_UST_REGISTER_TIMEOUT", "60000", 0) ||
	      (*home && setenv("LTTNG_HOME", home, 1));
	free(value);
	return ret ? error_errno(error, "cannot set the environment") : 0;
}

int recorder_fd(const struct recorder *recorder)
{
	return recorder->worker.socket;
}

/* A worker that has ended already has left its last reply to be read. */
static void request(struct recorder *recorder, struct worker_request request)
{
	send(recorder->worker.socket, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void recorder_snapshot(struct recorder *recorder)
{
	request(recorder, (struct worker_request){ .kind = WORKER_SNAPSHOT });
}

void recorder_signalled(struct recorder *recorder, int signal)
{
	request(recorder, (struct worker_request){ WORKER_SIGNALLED, .signal = signal,
						   .signalled_ns = clock_now_ns() });
}

int recorder_finish(struct recorder *recorder, int command_status, struct error *error)
{
	struct worker_reply reply;
	int ret;

	request(recorder, (struct worker_request){ WORKER_FINISH, command_status });
	shutdown(recorder->worker.socket, SHUT_WR);
	ret = await_reply(recorder, &reply, error);
	recorder_free(recorder);
	return ret;
}
