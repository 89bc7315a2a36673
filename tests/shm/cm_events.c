// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Prints what rdma_cm does for good connections and for each way to fail:
 *
 *	shm_cm_events ADDRESS
 *
 * Nothing in the output depends on the device, so that shm0 and the kernel can be compared. Both
 * ends are in this process, each with a channel of its own, but for the peers that are killed.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 60000

#define MUST(condition)                                         \
	do {                                                    \
		if (!(condition))                               \
			err(1, "%d: %s", __LINE__, #condition); \
	} while (0)

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* A process that goes as far as `stage`, says so, and waits to be killed. */
static struct victim {
	enum {
		LISTENS,
		GETS_REQUEST,
		GETS_REPLY,
		CONNECTS,
		STAGES
	} stage;
	pid_t pid;
	int socket;
} victims[STAGES];

static union address host;
static struct rdma_event_channel *active, *passive;
static struct rdma_cm_id *listener, *client, *server;
static char text[256] = "private";
static const struct rdma_conn_param request = { text, 8, 3, 2, 1, 9, 5 };
static const struct rdma_conn_param reply = { text, 8, 1, 0, 0, 0, 4 };

static void say(const char *call, int ret)
{
	printf("  %s: %s\n", call, ret ? strerrorname_np(errno) : "ok");
}

static void print_parameters(const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *conn = &event->param.conn;

	/* The private data is at the same place for UD. */
	if (conn->private_data_len)
		printf(" data=%u:'%s'", conn->private_data_len, (const char *)conn->private_data);
	if (event->id->qp_type == IBV_QPT_UD)
		printf(" qkey=%#x", event->param.ud.qkey);
	else if (conn->qp_num)
		printf(" responder=%u initiator=%u flow=%u retry=%u rnr=%u",
		       conn->responder_resources, conn->initiator_depth, conn->flow_control,
		       conn->retry_count, conn->rnr_retry_count);
}

static bool is_readable(const struct rdma_event_channel *channel, int ms)
{
	return poll(&(struct pollfd){ channel->fd, POLLIN }, 1, ms) == 1;
}

static struct rdma_cm_id *next_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	MUST(is_readable(channel, PATIENCE_MS) && !rdma_get_cm_event(channel, &event));
	printf("  %s %s status=%d", channel == active ? "active" : "passive",
	       rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"), event->status);
	print_parameters(event);
	putchar('\n');
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void skip_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	MUST(!rdma_get_cm_event(channel, &event) && event->event == type);
	rdma_ack_cm_event(event);
}

static void print_qp(const char *name, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(!ibv_query_qp(id->qp, &attr, IBV_QP_STATE, &init));
	printf("  %s QP: state=%d access=%d reads_in=%u reads_out=%u retry=%u rnr=%u\n", name,
	       attr.qp_state, attr.qp_access_flags, attr.max_dest_rd_atomic, attr.max_rd_atomic,
	       attr.retry_cnt, attr.rnr_retry);
}

static struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	MUST(!rdma_create_id(channel, &id, NULL, space));
	return id;
}

static void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = { .cap = { 2, 2, 1, 1 }, .qp_type = id->qp_type };

	MUST(!rdma_create_qp(id, NULL, &init));
}

static void destroy(struct rdma_cm_id **id)
{
	if (*id)
		rdma_destroy_ep(*id);
	*id = NULL;
}

static int bind_to(struct rdma_cm_id *id, bool wildcard, in_port_t port)
{
	union address address = wildcard ? (union address){ { host.any.sa_family } } : host;

	address.v4.sin_port = port;
	return rdma_bind_addr(id, &address.any);
}

static in_port_t start_listener(enum rdma_port_space space)
{
	listener = new_id(passive, space);
	MUST(!bind_to(listener, true, 0) && !rdma_listen(listener, 4));
	return rdma_get_src_port(listener);
}

static void find_route(enum rdma_port_space space, in_port_t port)
{
	union address target = host;

	target.v4.sin_port = port;
	client = new_id(active, space);
	MUST(!rdma_resolve_addr(client, NULL, &target.any, PATIENCE_MS));
	skip_event(active, RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(!rdma_resolve_route(client, PATIENCE_MS));
	skip_event(active, RDMA_CM_EVENT_ROUTE_RESOLVED);
	add_qp(client);
}

static int connect_with(struct rdma_conn_param parameters)
{
	return rdma_connect(client, &parameters);
}

static int accept_with(struct rdma_conn_param parameters)
{
	return rdma_accept(server, &parameters);
}

static void take_request(void)
{
	server = next_event(passive);
	add_qp(server);
}

static void send_request(enum rdma_port_space space)
{
	find_route(space, start_listener(space));
	MUST(!connect_with(request));
	take_request();
}

static void begin(const char *title)
{
	destroy(&client);
	destroy(&server);
	destroy(&listener);
	MUST(!is_readable(active, 0) && !is_readable(passive, 0));
	puts(title);
}

/*
 * The kernel rejects a connection as stale if another on the host claims the same QP. So this
 * number is above those of real QPs, and differs between copies of the test that run at once.
 */
static uint32_t made_up_qp_num(bool accepts)
{
	return 1U << 23 | (uint32_t)getpid() << 1 | accepts;
}

static void connect_and_disconnect(void)
{
	begin("a good connection");
	send_request(RDMA_PS_TCP);
	MUST(rdma_get_dst_port(server) == rdma_get_src_port(client));
	MUST(rdma_get_src_port(server) == rdma_get_src_port(listener));
	MUST(server->verbs == client->verbs && server->route.num_paths == 1);
	MUST(!accept_with(reply));
	next_event(active);
	next_event(passive);
	print_qp("active", client);
	print_qp("passive", server);
	say("notify", rdma_notify(server, IBV_EVENT_COMM_EST));
	say("disconnect", rdma_disconnect(client));
	next_event(passive);
	MUST(!is_readable(active, 0));
	say("disconnect", rdma_disconnect(server));
	next_event(active);
	say("disconnect again", rdma_disconnect(client));
	next_event(active);
	next_event(passive);

	begin("a QP of the program's own, on another channel");
	find_route(RDMA_PS_TCP, start_listener(RDMA_PS_TCP));
	rdma_destroy_qp(client);
	MUST(!rdma_migrate_id(listener, active));
	MUST(!connect_with((struct rdma_conn_param){ .qp_num = made_up_qp_num(false) }));
	server = next_event(active);
	MUST(!rdma_migrate_id(server, passive));
	MUST(!accept_with((struct rdma_conn_param){ .qp_num = made_up_qp_num(true) }));
	MUST(is_readable(active, PATIENCE_MS) && !rdma_migrate_id(client, passive));
	MUST(!is_readable(active, 0) && !rdma_migrate_id(client, active));
	next_event(active);
	say("establish", rdma_establish(client));
	next_event(passive);
	destroy(&server);
	next_event(active);
}

static void refusals(enum rdma_port_space space)
{
	struct rdma_conn_param long_data = { text, space == RDMA_PS_TCP ? 57 : 181 };

	begin("nobody listens");
	listener = new_id(passive, space);
	MUST(!bind_to(listener, true, 0));
	find_route(space, rdma_get_src_port(listener));
	say("too much private data", connect_with(long_data));
	say("connect", connect_with(request));
	next_event(active);

	begin("a refusal");
	send_request(space);
	say("too much private data", rdma_reject(server, text, 149));
	say("reject", rdma_reject(server, "busy", 5));
	next_event(active);

	begin("the request's ID is destroyed");
	send_request(space);
	destroy(&server);
	next_event(active);

	begin("the listener is destroyed with the request unread");
	find_route(space, start_listener(space));
	MUST(!connect_with(request) && is_readable(passive, PATIENCE_MS));
	destroy(&listener);
	next_event(active);
}

static void too_many_reads(void)
{
	struct ibv_device_attr device;

	begin("too many reads");
	find_route(RDMA_PS_TCP, start_listener(RDMA_PS_TCP));
	MUST(!ibv_query_device(client->verbs, &device));
	say("connect", connect_with((struct rdma_conn_param){
			       .initiator_depth = device.max_qp_init_rd_atom + 1 }));
	MUST(!connect_with(request));
	take_request();
	say("accept", accept_with((struct rdma_conn_param){ .responder_resources =
								    device.max_qp_rd_atom + 1 }));
	say("too much private data", accept_with((struct rdma_conn_param){ text, 197 }));
	next_event(active);
}

static void datagrams(void)
{
	begin("UD");
	send_request(RDMA_PS_UDP);
	MUST(!accept_with(reply));
	next_event(active);
	refusals(RDMA_PS_UDP);
}

static int reuse(struct rdma_cm_id *id)
{
	return rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){ 1 },
			       sizeof(int));
}

static void ports(void)
{
	in_port_t port;

	begin("ports");
	listener = new_id(passive, RDMA_PS_TCP);
	client = new_id(active, RDMA_PS_TCP);
	server = new_id(passive, RDMA_PS_UDP);
	MUST(!bind_to(listener, false, 0) && listener->verbs);
	port = rdma_get_src_port(listener);
	say("bind twice", bind_to(listener, false, 0));
	say("the same address", bind_to(client, false, port));
	say("the wildcard", bind_to(client, true, port));
	say("another port space", bind_to(server, false, port));
	say("route with no address", rdma_resolve_route(listener, 1));
	say("disconnect with no connection", rdma_disconnect(listener));
	destroy(&listener);
	MUST(!reuse(client));
	say("once it is free", bind_to(client, true, port));
	listener = new_id(passive, RDMA_PS_TCP);
	MUST(!reuse(listener));
	say("shared", bind_to(listener, true, port));
	say("listen while it is shared", rdma_listen(listener, 1));
	destroy(&client);
	say("listen", rdma_listen(listener, 1));
	say("an option too late", reuse(listener));
	say("an unknown option", rdma_set_option(listener, RDMA_OPTION_ID, 99, text, 1));
}

static void *wait_for_ever(void *channel)
{
	struct rdma_cm_event *event;

	rdma_get_cm_event(channel, &event);
	errx(1, "a wait on an idle channel ended");
}

static void channels(void)
{
	int epoll = epoll_create1(0), flags = fcntl(passive->fd, F_GETFL);
	struct epoll_event ready = { EPOLLIN | EPOLLET };
	struct rdma_cm_event *event;
	pthread_t thread;

	begin("channels");
	MUST(!pthread_create(&thread, NULL, wait_for_ever, passive));
	MUST(!pthread_cancel(thread) && !pthread_join(thread, NULL));
	MUST(!fcntl(passive->fd, F_SETFL, flags | O_NONBLOCK));
	say("non-blocking", rdma_get_cm_event(passive, &event));
	MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, passive->fd, &ready));
	find_route(RDMA_PS_TCP, start_listener(RDMA_PS_TCP));
	MUST(!epoll_wait(epoll, &ready, 1, 0) && !connect_with(request));
	MUST(epoll_wait(epoll, &ready, 1, PATIENCE_MS) == 1);
	take_request();
	say("non-blocking", rdma_get_cm_event(passive, &event));
	MUST(!fcntl(passive->fd, F_SETFL, flags) && !close(epoll));
}

static in_port_t exchange(int socket, in_port_t port)
{
	MUST(write(socket, &port, sizeof(port)) == sizeof(port));
	MUST(read(socket, &port, sizeof(port)) == sizeof(port));
	return port;
}

static void be_victim(const struct victim *victim)
{
	in_port_t port = exchange(victim->socket, 0);

	MUST((active = passive = rdma_create_event_channel()));
	if (victim->stage <= GETS_REQUEST) {
		exchange(victim->socket, start_listener(RDMA_PS_TCP));
		if (victim->stage == GETS_REQUEST)
			skip_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST);
	} else {
		find_route(RDMA_PS_TCP, port);
		MUST(!connect_with(request) && is_readable(active, PATIENCE_MS));
		if (victim->stage == CONNECTS)
			skip_event(active, RDMA_CM_EVENT_ESTABLISHED);
	}
	exchange(victim->socket, 0);
	/* This fails if the test ends first. */
	exchange(victim->socket, 0);
}

/* Before this process uses rdma_cm, since a child cannot use what it inherits. */
static void start_victims(void)
{
	for (int i = 0; i < STAGES; i++) {
		int ends[2];

		MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
		victims[i] = (struct victim){ i, fork(), ends[0] };
		MUST(victims[i].pid >= 0);
		if (!victims[i].pid) {
			close(ends[0]);
			victims[i].socket = ends[1];
			be_victim(&victims[i]);
		}
		close(ends[1]);
	}
}

static void kill_victim(const struct victim *victim)
{
	exchange(victim->socket, 0);
	MUST(!kill(victim->pid, SIGKILL) && waitpid(victim->pid, NULL, 0) == victim->pid);
}

static void deaths(void)
{
	in_port_t port;

	begin("a listener dies, and its port is free again");
	exchange(victims[LISTENS].socket, 0);
	port = exchange(victims[LISTENS].socket, 0);
	listener = new_id(passive, RDMA_PS_TCP);
	say("bind", bind_to(listener, false, port));
	kill_victim(&victims[LISTENS]);
	say("bind", bind_to(listener, false, port));
	find_route(RDMA_PS_TCP, port);
	MUST(!connect_with(request));
	next_event(active);

	begin("the passive end dies with the request");
	exchange(victims[GETS_REQUEST].socket, 0);
	find_route(RDMA_PS_TCP, exchange(victims[GETS_REQUEST].socket, 0));
	MUST(!connect_with(request));
	kill_victim(&victims[GETS_REQUEST]);
	next_event(active);

	for (int stage = GETS_REPLY; stage <= CONNECTS; stage++) {
		begin(stage == CONNECTS ? "a connected peer dies" :
					  "the active end dies with the reply");
		exchange(victims[stage].socket, start_listener(RDMA_PS_TCP));
		take_request();
		MUST(!accept_with(reply));
		if (stage == CONNECTS)
			next_event(passive);
		kill_victim(&victims[stage]);
		next_event(passive);
		print_qp("passive", server);
	}
}

int main(int argc, char **argv)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *info;

	if (argc != 2 || getaddrinfo(argv[1], NULL, &hints, &info))
		errx(2, "usage: shm_cm_events ADDRESS");
	memcpy(&host, info->ai_addr, info->ai_addrlen);
	freeaddrinfo(info);
	setlinebuf(stdout);
	start_victims();
	MUST((active = rdma_create_event_channel()) && (passive = rdma_create_event_channel()));
	connect_and_disconnect();
	fprintf(stderr, "device %s\n", ibv_get_device_name(client->verbs->device));
	refusals(RDMA_PS_TCP);
	too_many_reads();
	datagrams();
	ports();
	channels();
	deaths();
	begin("the end");
	return 0;
}
