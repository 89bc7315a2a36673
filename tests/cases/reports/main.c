// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * reports - mistakes of the kinds that people report in public
 *
 *	CASE=SCENARIO [FIXED=1] reports DEVICE GID_INDEX
 *	reports --list
 *
 * A launcher forks the ranks, and each prints what it sees. Rank 0 is the client. A rank that waits
 * too long says where, and is killed, as its user would do. With FIXED set, the same scenario runs
 * without the mistake. SUBJECT.ini says what `report` must make of the scenarios of SUBJECT.c; see
 * tests/rules/judge_reports.py.
 */
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "rig.h"

#define MAX_RANKS 4
#define HANG_S 6
#define PATIENCE_S 60

static const struct scenario *const subjects[] = {
	cm_scenarios,	    deaths_scenarios,  events_scenarios,
	memory_scenarios,   ports_scenarios,   receives_scenarios,
	requests_scenarios, wakeups_scenarios, NULL,
};

static void list_scenarios(void)
{
	for (const struct scenario *const *subject = subjects; *subject; subject++)
		for (const struct scenario *s = *subject; s->name; s++)
			printf("%s%s%s%s\n", s->name, s->flags & NEEDS_VM ? " vm" : "",
			       s->flags & OWN_PORT ? " own-port" : "",
			       s->flags & CHECK_BUFFERS ? " check-buffers" : "");
}

static const struct scenario *find_scenario(const char *name)
{
	for (const struct scenario *const *subject = subjects; name && *subject; subject++)
		for (const struct scenario *s = *subject; s->name; s++)
			if (!strcmp(name, s->name))
				return s;
	return NULL;
}

static void close_all(int socks[][2], int ranks)
{
	for (int i = 0; i < ranks; i++) {
		close(socks[i][0]);
		close(socks[i][1]);
	}
}

static void run_rank(const struct scenario *s, int socks[][2], int ranks)
{
	struct end ends[2];
	char number[12];

	for (int i = 0; i < 2; i++)
		ends[i] = (struct end){
			.type = IBV_QPT_RC,
			.size = (size_t)4 * PAGE,
			.timeout = 17,
			.retries = 3,
			.rnr_retries = 7,
		};
	ends[0].client = true;
	ends[0].sock = dup(socks[rank][0]);
	ends[1].sock = dup(socks[(rank + ranks - 1) % ranks][1]);
	close_all(socks, ranks);
	snprintf(number, sizeof(number), "%d", rank);
	setenv("OMPI_COMM_WORLD_RANK", number, 1);
	s->run(ranks == 2 ? &ends[rank] : ends);
	exit(0);
}

static void launch(const struct scenario *s)
{
	int ranks = s->flags & RING_OF_FOUR ? MAX_RANKS : 2;
	int socks[MAX_RANKS][2], status;
	pid_t pids[MAX_RANKS];

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	dprintf(STDOUT_FILENO, "launcher %d\n", getpid());
	for (int i = 0; i < ranks; i++)
		must(!socketpair(AF_UNIX, SOCK_STREAM, 0, socks[i]));
	for (rank = 0; rank < ranks; rank++) {
		pids[rank] = fork();
		must(pids[rank] >= 0);
		if (!pids[rank])
			run_rank(s, socks, ranks);
	}
	close_all(socks, ranks);
	for (rank = 0; rank < ranks; rank++)
		if (waitpid(pids[rank], &status, 0) > 0 && WIFSIGNALED(status))
			say("%s", strsignal(WTERMSIG(status)));
}

int main(int argc, char **argv)
{
	const struct scenario *s = find_scenario(getenv("CASE"));
	const char *fix = getenv("FIXED");

	if (argc == 2 && !strcmp(argv[1], "--list")) {
		list_scenarios();
		return 0;
	}
	if (argc != 3 || !s || sscanf(argv[2], "%d", &gid_index) != 1) {
		fputs("usage: CASE=SCENARIO [FIXED=1] reports DEVICE GID_INDEX\n"
		      "       reports --list\n",
		      stderr);
		return 2;
	}
	if ((s->flags & NEEDS_VM && !getenv("RXE_IP")) ||
	    (s->flags & OWN_PORT && !getenv("RXE_NETDEV"))) {
		fprintf(stderr, "%s runs only in the VM; see tests/vm/guest/reports.sh\n", s->name);
		return 77;
	}
	device = argv[1];
	fixed = fix && *fix;
	patience_s = s->flags & HANGS && !fixed ? HANG_S : PATIENCE_S;
	launch(s);
	return 0;
}
