// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Addresses and ports. shm0 has every IP address of this host, and reaches no other.
 *
 * A bound port is a range lock on the user's folder, and a listener is a Unix socket with an
 * abstract name. Neither is a file, and the kernel releases both when the process dies. An abstract
 * name has no permissions, so both ends of a connection check who the other is.
 *
 * The offset of a lock is made of: whether the port is shared, the network namespace, the port
 * space, the port, the family, and a hash of the address. A wildcard locks all its addresses, so it
 * overlaps each of them. A folder takes only read locks, so a process first locks and then looks
 * for another's lock. Of two that do so at once both may fail, but both cannot succeed.
 */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/un.h>

#include "providers/shm/cm/cm.h"
#include "util/clock.h"

#define ADDRESS_BITS 24
#define NAMESPACE_BITS 18
#define SHARED_PLANE ((off_t)1 << 61)
/* Linux's defaults */
#define FIRST_UNPRIVILEGED_PORT 1024
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232

static struct engine *engine; /* for its folder; held from the first bind on */

void cm_ports_forked(void)
{
	engine = NULL;
}

size_t cm_address_size(const union cm_address *address)
{
	if (address->any.sa_family == AF_INET)
		return sizeof(address->v4);
	return address->any.sa_family == AF_INET6 ? sizeof(address->v6) : 0;
}

static bool is_v4(const union cm_address *address)
{
	return address->any.sa_family == AF_INET;
}

bool cm_is_wildcard(const union cm_address *address)
{
	return is_v4(address) ? !address->v4.sin_addr.s_addr :
				IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

bool cm_is_loopback(const union cm_address *address)
{
	return is_v4(address) ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET :
				IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static bool is_same_host(const union cm_address *a, const union cm_address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	return is_v4(a) ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr :
			  IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

bool cm_is_local(const union cm_address *address)
{
	struct ifaddrs *list;
	bool found = cm_is_loopback(address);

	if (found || getifaddrs(&list))
		return found;
	for (struct ifaddrs *entry = list; entry && !found; entry = entry->ifa_next)
		found = entry->ifa_addr && is_same_host(address, (void *)entry->ifa_addr);
	freeifaddrs(list);
	return found;
}

static const char *host_text(const union cm_address *address, char text[INET6_ADDRSTRLEN])
{
	const void *host = is_v4(address) ? (const void *)&address->v4.sin_addr :
					    (const void *)&address->v6.sin6_addr;

	return inet_ntop(address->any.sa_family, host, text, INET6_ADDRSTRLEN);
}

static bool takes_both_families(const struct cm_id *id)
{
	return !is_v4(&id->source) && cm_is_wildcard(&id->source) && !id->one_family;
}

static struct flock range_of(const struct cm_id *id, bool shared, short type)
{
	static struct stat namespace;
	struct flock range = { .l_type = type, .l_len = 1 };
	char text[INET6_ADDRSTRLEN];
	off_t start;

	if (!namespace.st_ino)
		stat("/proc/self/ns/net", &namespace);
	start = namespace.st_ino % (1 << NAMESPACE_BITS);
	/* The four port spaces differ in these bits. */
	start = start << 2 | ((id->port_space & 1) << 1 | (id->port_space >> 2 & 1));
	start = start << 16 | ntohs(id->source.v4.sin_port);
	start = (start << 1 | (!is_v4(&id->source) && !takes_both_families(id))) << ADDRESS_BITS;
	if (cm_is_wildcard(&id->source))
		range.l_len = (takes_both_families(id) ? 2 : 1) << ADDRESS_BITS;
	else
		start += map_hash_text(host_text(&id->source, text)) % (1 << ADDRESS_BITS);
	range.l_start = start + (shared ? SHARED_PLANE : 0);
	return range;
}

static int lock_range(const struct cm_id *id, short type)
{
	struct flock range = range_of(id, id->reuse_address, type);

	return fcntl(engine->port.folder, F_OFD_SETLK, &range) ? errno : 0;
}

static bool is_port_mate(const struct cm_id *id, const struct cm_id *other)
{
	return other != id && other->holds_port && other->port_space == id->port_space &&
	       other->source.v4.sin_port == id->source.v4.sin_port;
}

/* The kernel's answer depends on whether one of the two is a wildcard. */
static int clash(const struct flock *a, const struct flock *b)
{
	if (b->l_type == F_UNLCK || a->l_start >= b->l_start + b->l_len ||
	    b->l_start >= a->l_start + a->l_len)
		return 0;
	return a->l_len > 1 || b->l_len > 1 ? EADDRNOTAVAIL : EADDRINUSE;
}

/* Against the IDs that share their port, or against those that do not. */
static int find_clash(const struct cm_id *id, bool shared)
{
	struct flock ours = range_of(id, shared, F_WRLCK), theirs = ours;
	const struct cm_id *other;
	int ret;

	if (fcntl(engine->port.folder, F_OFD_GETLK, &theirs))
		return errno;
	ret = clash(&ours, &theirs);
	/* A process does not see its own locks. */
	LIST_FOREACH(other, &cm_ids, entry)
	{
		if (ret || !is_port_mate(id, other))
			continue;
		theirs = range_of(other, other->reuse_address, F_RDLCK);
		ret = clash(&ours, &theirs);
	}
	return ret;
}

void cm_release_port(struct cm_id *id)
{
	const struct cm_id *other;

	if (!id->holds_port)
		return;
	id->holds_port = false;
	lock_range(id, F_UNLCK);
	/* A process's locks merge, so we may have undone another ID's. */
	LIST_FOREACH(other, &cm_ids, entry)
	if (is_port_mate(id, other))
		lock_range(other, F_RDLCK);
}

void cm_hold_port(struct cm_id *id)
{
	id->holds_port = !lock_range(id, F_RDLCK);
}

static int take_port(struct cm_id *id, bool may_share)
{
	int ret = lock_range(id, F_RDLCK);

	id->holds_port = true;
	ret = ret ?: find_clash(id, false) ?: may_share ? 0 : find_clash(id, true);
	if (!ret && id->has_twin && !id->twin_is_bound && !id->on_device)
		ret = cm_kernel_bind_twin(id);
	if (ret)
		cm_release_port(id);
	return ret;
}

static int take_any_port(struct cm_id *id)
{
	uint64_t first = clock_now_ns();
	int ret = EADDRINUSE;

	for (int i = 0; i < EPHEMERAL_PORTS && (ret == EADDRINUSE || ret == EADDRNOTAVAIL); i++) {
		id->source.v4.sin_port =
			htons(FIRST_EPHEMERAL_PORT + (first + i) % EPHEMERAL_PORTS);
		ret = take_port(id, false);
	}
	return ret;
}

int cm_own_port(struct cm_id *id)
{
	int ret;

	if (!id->reuse_address)
		return 0;
	cm_release_port(id);
	id->reuse_address = false;
	ret = take_port(id, false);
	if (ret) {
		id->reuse_address = true;
		cm_hold_port(id);
	}
	return ret;
}

static bool is_v6_only_by_default(void)
{
	FILE *file = fopen("/proc/sys/net/ipv6/bindv6only", "re");
	bool only = file && fgetc(file) == '1';

	if (file)
		fclose(file);
	return only;
}

int cm_bind(struct cm_id *id, const union cm_address *address)
{
	uint16_t port = ntohs(address->v4.sin_port);
	int ret;

	if (!cm_address_size(address))
		return EAFNOSUPPORT;
	if (id->state != CM_IDLE)
		return EINVAL;
	if (!cm_is_wildcard(address) && !cm_is_local(address))
		return EADDRNOTAVAIL;
	if (port && port < FIRST_UNPRIVILEGED_PORT && geteuid())
		return EACCES;
	if (!engine && !(engine = engine_get()))
		return errno;
	if (!id->one_family_chosen)
		id->one_family = is_v4(address) || is_v6_only_by_default();
	id->source = *address;
	id->on_device = !cm_is_wildcard(address);
	ret = port ? take_port(id, id->reuse_address) : take_any_port(id);
	if (ret) {
		id->source = (union cm_address){};
		id->on_device = false;
		return ret;
	}
	id->state = CM_BOUND;
	return 0;
}

static union cm_address with_port(union cm_address address, in_port_t port)
{
	address.v4.sin_port = port;
	return address;
}

int cm_resolve(struct cm_id *id, const union cm_address *source, const union cm_address *target)
{
	union cm_address to = *target, from = { .any.sa_family = to.any.sa_family };
	bool local;
	int ret;

	if (!cm_address_size(&to))
		return EAFNOSUPPORT;
	if (cm_is_wildcard(&to) && is_v4(&to))
		to.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else if (cm_is_wildcard(&to))
		to.v6.sin6_addr = in6addr_loopback;
	local = cm_is_local(&to);
	if (source->any.sa_family)
		from = *source;
	if (local && from.any.sa_family == to.any.sa_family && cm_is_wildcard(&from))
		from = with_port(to, from.v4.sin_port);
	ret = id->state == CM_IDLE ? cm_bind(id, &from) : 0;
	if (ret)
		return ret;
	if (id->state != CM_BOUND || id->source.any.sa_family != to.any.sa_family)
		return EINVAL;
	/* The kernel's answer for a route that leaves by no RDMA device. */
	if (!local)
		return cm_raise_plain(id, CM_ADDR_ERROR, -ENODEV);
	if (!id->on_device) {
		cm_release_port(id);
		id->source = with_port(to, id->source.v4.sin_port);
		id->on_device = true;
		cm_hold_port(id);
	}
	id->destination = to;
	id->state = CM_HAS_ADDRESS;
	return cm_raise_plain(id, CM_ADDR_RESOLVED, 0);
}

/* The folder stands for the user, and for those who see the same /dev/shm. */
static socklen_t name_listener(struct sockaddr_un *name, const struct cm_id *id, in_port_t port,
			       const char *host)
{
	struct stat folder = {};

	fstat(engine->port.folder, &folder);
	*name = (struct sockaddr_un){ AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1, "shm0-cm.1/%u.%u/%x/%s/%u",
			(unsigned int)folder.st_dev, (unsigned int)folder.st_ino, id->port_space,
			host, ntohs(port));
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int give_up(int fd, int error)
{
	close(fd);
	errno = error;
	return -1;
}

int cm_listen_socket(const struct cm_id *id)
{
	char text[INET6_ADDRSTRLEN];
	struct sockaddr_un name;
	socklen_t size =
		name_listener(&name, id, id->source.v4.sin_port,
			      takes_both_families(id) ? "*" : host_text(&id->source, text));
	int fd = new_socket();

	if (fd >= 0 && (bind(fd, (struct sockaddr *)&name, size) || listen(fd, SOMAXCONN)))
		return give_up(fd, errno);
	return fd;
}

bool cm_is_same_user(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

int cm_connect_socket(const struct cm_id *id)
{
	char text[INET6_ADDRSTRLEN];
	const char *hosts[] = { host_text(&id->destination, text),
				is_v4(&id->destination) ? "0.0.0.0" : "::", "*" };
	int fd = new_socket();

	if (fd < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		struct sockaddr_un name;
		socklen_t size = name_listener(&name, id, id->destination.v4.sin_port, hosts[i]);

		if (!connect(fd, (struct sockaddr *)&name, size))
			return cm_is_same_user(fd) ? fd : give_up(fd, ECONNREFUSED);
		if (errno != ECONNREFUSED)
			break;
	}
	return give_up(fd, errno);
}
