// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <lttng/lttng.h>

#include "record/session.h"
#include "util/process.h"
#include "util/subprocess.h"
#include "util/text.h"

/* Where LTTng keeps its sockets, as lttng-sessiond(8) has it. */
#define SYSTEM_FOLDER "/var/run/lttng"
#define CLIENT_SOCKET "client-lttng-sessiond"
#define LONGEST_SOCKET "/.lttng/ustconsumerd64/command"

#define START_WAIT_S 25
/* A daemon waits for ever for a buffer that a killed process has blocked. */
#define STOP_WAIT_MS 5000
/*
 * The daemon drops a program that takes longer to answer. Its own 5 s are too few on a loaded host.
 * Everybody else waits meanwhile, so this is less than the 30 s after which a recorder gives up.
 */
#define PROGRAM_TIMEOUT_S "25"

/* Held while a daemon is started or stopped. It names the daemon if that is ours to stop. */
struct daemon_lock {
	int fd;
	char folder[PATH_MAX - 32];
	char path[PATH_MAX];
};

static const char *lttng_home(void)
{
	const char *home = getenv("LTTNG_HOME") ?: getenv("HOME");
	const struct passwd *user = home ? NULL : getpwuid(getuid());

	return home ?: user ? user->pw_dir : "";
}

static bool is_shared_between_hosts(const char *path)
{
	static const uint32_t types[] = {
		0x6969, /* NFS */
		0x0bd00bd0, /* Lustre */
		0x47504653, /* GPFS */
		0x19830326, /* BeeGFS */
		0x00c36400, /* Ceph */
		0xaad7aaea, /* PanFS */
		0x18031977, /* WekaFS */
		0x5346414f, /* AFS */
		0xff534d42, /* CIFS */
		0xfe534d42, /* SMB2 */
		0x01021997, /* 9P */
		0x65735546, /* FUSE */
	};
	struct statfs fs;

	for (size_t i = 0; !statfs(path, &fs) && i < ARRAY_SIZE(types); i++)
		if ((uint32_t)fs.f_type == types[i])
			return true;
	return false;
}

const char *daemon_home_problem(void)
{
	const char *home = lttng_home();

	if (!getuid())
		return NULL;
	if (access(home, W_OK | X_OK))
		return "cannot be written";
	if (strlen(home) + sizeof(LONGEST_SOCKET) + 16 >
	    sizeof(((struct sockaddr_un *)0)->sun_path))
		return "has too long a path for LTTng's sockets";
	if (!getenv("LTTNG_HOME") && is_shared_between_hosts(home))
		return "is on a network file system, where only one host can run a daemon";
	return NULL;
}

int daemon_choose_home(char *home, size_t size, struct error *error)
{
	struct stat found;

	if (!daemon_home_problem() || lttng_session_daemon_alive() == 1)
		return 0;
	snprintf(home, size, "/tmp/ibvtrace-%u", getuid());
	if ((mkdir(home, 0700) && errno != EEXIST) || lstat(home, &found))
		return error_errno(error, "cannot make %s", home);
	if (!S_ISDIR(found.st_mode) || found.st_uid != getuid() || (found.st_mode & 077))
		return error_set(
			error, "%s is not a private folder of yours; set LTTNG_HOME to one", home);
	return setenv("LTTNG_HOME", home, 1) ? error_errno(error, "cannot set LTTNG_HOME") : 0;
}

static int lock_take(struct daemon_lock *lock, struct error *error)
{
	struct stat held, named;

	if (getuid())
		snprintf(lock->folder, sizeof(lock->folder), "%s/.lttng", lttng_home());
	else
		text_copy(lock->folder, sizeof(lock->folder), SYSTEM_FOLDER);
	snprintf(lock->path, sizeof(lock->path), "%s/ibvtrace.lock", lock->folder);

	/* The last holder removes the file, so check that we have not locked a removed one. */
	for (;;) {
		lock->fd = -1;
		if (mkdir(lock->folder, getuid() ? 0700 : 0755) && errno != EEXIST)
			return error_errno(error, "cannot make %s", lock->folder);
		lock->fd = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
		/* The folder was removed under us: try again, unless it is a dangling link. */
		if (lock->fd < 0 && errno == ENOENT &&
		    (lstat(lock->folder, &named) || S_ISDIR(named.st_mode)))
			continue;
		if (lock->fd < 0)
			return error_errno(error, "cannot open %s", lock->path);
		if (flock(lock->fd, LOCK_EX) ||
		    (!fstat(lock->fd, &held) && !stat(lock->path, &named) &&
		     held.st_ino == named.st_ino))
			return 0;
		close(lock->fd);
	}
}

/* The daemon that a recording started, if it still runs; else 0. */
static pid_t lock_daemon(const struct daemon_lock *lock)
{
	char text[64] = "", *rest;
	pid_t pid;

	if (pread(lock->fd, text, sizeof(text) - 1, 0) <= 0)
		return 0;
	pid = (pid_t)strtol(text, &rest, 10);
	return pid > 0 && (process_start_ticks(pid) ?: UINT64_MAX) == strtoull(rest, NULL, 10) ?
		       pid :
		       0;
}

static void lock_drop(const struct daemon_lock *lock)
{
	if (lock->fd < 0)
		return;
	if (!lock_daemon(lock)) {
		unlink(lock->path);
		rmdir(lock->folder);
	}
	close(lock->fd);
}

int daemon_detach(void *unused, struct error *error)
{
	cpu_set_t every[8];

	setsid();
	unsetenv("LD_PRELOAD");
	/* A rank may be bound to the core on which it polls. The daemon must not compete there. */
	memset(every, 0xff, sizeof(every));
	sched_setaffinity(0, sizeof(every), every);
	return 0;
}

int daemon_quote_log(int log, struct error *error)
{
	struct error what = *error;
	char text[2048], *line;
	off_t tail = lseek(log, 0, SEEK_END) - (off_t)(sizeof(text) - 1);
	ssize_t size = pread(log, text, sizeof(text) - 1, tail > 0 ? tail : 0);

	while (size > 0 && text[size - 1] == '\n')
		size--;
	if (size <= 0)
		return -1;
	text[size] = 0;
	line = strrchr(text, '\n');
	return error_set(error, "%s: %s", what.text, line ? line + 1 : text);
}

/* The session daemon may outlive us, and must not keep our folder's file system busy. */
static int detach_to_root(void *unused, struct error *error)
{
	daemon_detach(NULL, error);
	return chdir("/") ? error_errno(error, "cannot enter /") : 0;
}

/* The caller has SIGUSR1 and SIGCHLD blocked. */
static int await_ready(struct subprocess *daemon, struct error *error)
{
	const struct timespec limit = { .tv_sec = START_WAIT_S };
	sigset_t signals;
	siginfo_t info = {};

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGCHLD);
	while (sigtimedwait(&signals, &info, &limit) > 0 || errno == EINTR) {
		if (waitpid(daemon->pid, NULL, WNOHANG))
			return error_set(error, "lttng-sessiond did not start");
		if (info.si_signo == SIGUSR1 && info.si_pid == daemon->pid)
			return 0;
	}
	subprocess_stop(daemon, SIGTERM);
	return error_set(error, "lttng-sessiond was not ready after %d s", START_WAIT_S);
}

static int start(const struct daemon_lock *lock, struct error *error)
{
	const struct subprocess_program program = {
		.argv = (const char *[]){ "lttng-sessiond", "--no-kernel", "--sig-parent", NULL },
		.variable = getenv("LTTNG_APP_SOCKET_TIMEOUT") ?
				    NULL :
				    "LTTNG_APP_SOCKET_TIMEOUT=" PROGRAM_TIMEOUT_S,
		.errors = memfd_create("lttng-sessiond", MFD_CLOEXEC),
		.in_child = detach_to_root,
	};
	struct subprocess daemon;
	int ret = 0;

	if (subprocess_exec(&daemon, &program, error))
		ret = error_wrap(error, "lttng-tools is needed");
	else if (await_ready(&daemon, error))
		ret = daemon_quote_log(program.errors, error);
	else if (!ftruncate(lock->fd, 0))
		dprintf(lock->fd, "%d %" PRIu64 "\n", daemon.pid, process_start_ticks(daemon.pid));
	close(program.errors);
	return ret;
}

/* The consumer daemons too, which may be stuck and then would not notice. */
static void kill_daemon(pid_t pid)
{
	process_list descendants = process_descendants(pid, true);

	kill(pid, SIGKILL);
	array_for_each(&descendants, process)
		kill(process->pid, SIGKILL);
	process_await_end(pid, STOP_WAIT_MS);
	array_for_each(&descendants, process)
		process_await_end(process->pid, STOP_WAIT_MS);
	waitpid(pid, NULL, WNOHANG);
	free(descendants.items);
}

int daemon_create_session(struct session *session, struct error *error)
{
	struct daemon_lock lock;
	int ret = lock_take(&lock, error);

	if (!ret && lttng_session_daemon_alive() != 1) {
		/* A daemon of ours may be stuck in its shutdown, which keeps another from starting.
		 */
		pid_t stuck = lock_daemon(&lock);

		if (stuck)
			kill_daemon(stuck);
		ret = start(&lock, error);
	}
	/* Ours also fails to start if someone has just started another. */
	if (!ret || lttng_session_daemon_alive() == 1)
		ret = session_create(session, error);
	/* For notifications, liblttng-ctl 2.16 would look for a group member's own daemon. */
	if (!ret && getuid() && daemon_inspect().system)
		setenv("LTTNG_RUNDIR", SYSTEM_FOLDER, 0);
	lock_drop(&lock);
	return ret;
}

static bool is_unused(void)
{
	struct lttng_session *sessions = NULL;
	struct lttng_triggers *triggers = NULL;
	int session_count = lttng_list_sessions(&sessions);
	unsigned int trigger_count = 0;

	free(sessions);
	if (lttng_list_triggers(&triggers) == LTTNG_OK)
		lttng_triggers_get_count(triggers, &trigger_count);
	lttng_triggers_destroy(triggers);
	return !session_count && !trigger_count;
}

bool daemon_release(enum daemon_health health)
{
	char path[PATH_MAX];
	struct error ignored;
	struct daemon_lock lock;
	pid_t pid;

	if (lock_take(&lock, &ignored))
		return false;
	pid = lock_daemon(&lock);
	/* If root's daemon has come up since, the library would tell us of that one's sessions. */
	if (pid && daemon_inspect().system == !getuid() &&
	    (health == DAEMON_BROKEN || is_unused())) {
		if (health != DAEMON_SOUND || kill(pid, SIGTERM) ||
		    !process_await_end(pid, STOP_WAIT_MS))
			kill_daemon(pid);
		waitpid(pid, NULL, WNOHANG);
		/* LTTng 2.16 leaves this empty folder behind. */
		snprintf(path, sizeof(path), "%s/ustconsumerd64", lock.folder);
		rmdir(path);
	}
	lock_drop(&lock);
	return pid;
}

/* Returns 0 or an errno. The PID is 0 for a daemon that our namespace does not hold. */
static int try_connect(const char *folder, const char *subfolder, pid_t *pid)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), cause = 0;
	struct ucred peer = { .pid = -1 };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s%s/" CLIENT_SOCKET, folder,
		 subfolder);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		cause = errno;
	else
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	close(fd);
	*pid = peer.pid;
	return cause;
}

struct daemon_state daemon_inspect(void)
{
	pid_t pid;
	int cause = try_connect(SYSTEM_FOLDER, "", &pid);
	struct daemon_state state = {
		.system = !cause,
		.system_running = !cause || (cause == EACCES &&
					     !access(SYSTEM_FOLDER "/" CLIENT_SOCKET, F_OK)),
	};

	state.running = state.system || (getuid() && !try_connect(lttng_home(), "/.lttng", &pid));
	state.foreign_pids = state.running && !pid;
	state.pid = state.running ? pid : 0;
	return state;
}

pid_t daemon_find_consumer(pid_t daemon)
{
	process_list children = process_descendants(daemon, false);
	pid_t found = 0;

	array_for_each(&children, child)
		if (!found && !strcmp(child->name, "lttng-consumerd"))
			found = child->pid;
	free(children.items);
	return found;
}
