// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/relay.h"

#include <netinet/in.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/daemon.h"
#include "record/folder.h"
#include "util/process.h"
#include "util/tree.h"

#define START_WAIT_MS 8000

enum {
	PORT_CONTROL,
	PORT_DATA,
	PORT_LIVE,
	PORTS
};

int relay_check_url(const char *url, struct error *error)
{
	static const char form[] =
		"^(net://[[:alnum:]._-]+|net6://([[:alnum:]._-]+|\\[[[:xdigit:]:.]+\\]))"
		"(:[0-9]{1,5})?(:[0-9]{1,5})?(/.*)?$";
	regmatch_t parts[6];
	regex_t pattern;
	bool good;

	if (regcomp(&pattern, form, REG_EXTENDED))
		return error_set(error, "out of memory");
	good = !regexec(&pattern, url, ARRAY_SIZE(parts), parts, 0);
	regfree(&pattern);
	if (!good)
		return error_set(
			error, "'%s' is not of the form net://HOST[:PORT[:DATA_PORT]][/PATH]", url);
	for (int i = 3; i <= 4 && parts[i].rm_so >= 0; i++) {
		int port = atoi(url + parts[i].rm_so + 1);

		if (port < 1 || port > UINT16_MAX)
			return error_set(error, "'%s' has a port that is not from 1 to 65535", url);
	}
	return 0;
}

static struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
}

/* A port that is bound but not listened on is ours, and the daemon can still bind it. */
static int reserve_port(uint16_t *port)
{
	struct sockaddr_in address = loopback(0);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) })) {
		close(fd);
		return -1;
	}
	*port = ntohs(address.sin_port);
	return fd;
}

static bool is_listening(uint16_t port)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	bool listening = !connect(fd, (struct sockaddr *)&address, sizeof(address));

	close(fd);
	return listening;
}

static int await_ports(pid_t pid, const uint16_t ports[PORTS], struct error *error)
{
	for (int port = 0, waited = 0; port < PORTS;) {
		if (is_listening(ports[port]))
			port++;
		else if (process_await_end(pid, 10) || (waited += 10) > START_WAIT_MS)
			return error_set(error, "lttng-relayd did not start");
	}
	return 0;
}

static int run(struct relay *relay, const uint16_t ports[PORTS], struct error *error)
{
	char urls[PORTS][32], health[PATH_MAX + 32];
	const struct subprocess_program program = {
		.argv = (const char *[]){ "lttng-relayd", "-C", urls[PORT_CONTROL], "-D",
					  urls[PORT_DATA], "-L", urls[PORT_LIVE], "-o",
					  relay->folder, NULL },
		.variable = health,
		.errors = memfd_create("lttng-relayd", MFD_CLOEXEC),
		.death_signal = SIGTERM,
		.in_child = daemon_detach,
	};
	int ret = 0;

	for (int port = 0; port < PORTS; port++)
		snprintf(urls[port], sizeof(urls[port]), "tcp://127.0.0.1:%u", ports[port]);
	snprintf(health, sizeof(health), "LTTNG_RELAYD_HEALTH=%s/health", relay->folder);
	if (subprocess_exec(&relay->process, &program, error) ||
	    await_ports(relay->process.pid, ports, error))
		ret = daemon_quote_log(program.errors, error);
	close(program.errors);
	return ret;
}

int relay_start(struct relay *relay, struct error *error)
{
	uint16_t ports[PORTS] = {};
	int reserved[PORTS], ret = 0;

	if (folder_make_temporary(relay->folder, "live", error))
		return -1;
	for (int port = 0; port < PORTS; port++) {
		reserved[port] = reserve_port(&ports[port]);
		if (reserved[port] < 0)
			ret = error_errno(error, "cannot get a port on 127.0.0.1");
	}
	ret = ret ?: run(relay, ports, error);
	for (int port = 0; port < PORTS; port++)
		close(reserved[port]);
	snprintf(relay->url, sizeof(relay->url), "net://127.0.0.1:%u:%u", ports[PORT_CONTROL],
		 ports[PORT_DATA]);
	relay->live_port = ports[PORT_LIVE];
	return ret;
}

void relay_stop(struct relay *relay)
{
	subprocess_stop(&relay->process, SIGTERM);
	if (*relay->folder)
		tree_remove(relay->folder);
	*relay = (struct relay){};
}
