/*
 * Just enough of a kernel for the stock libmlx5 to run with no adapter. Its
 * real post and poll code then works on plain memory, and a test plays the
 * adapter by writing CQEs (see mlx5-send.c). Preload this, with SYSFS_PATH
 * naming a tree that holds:
 *
 *   class/infiniband_verbs/abi_version              6
 *   class/infiniband_verbs/uverbs0/abi_version      1
 *   class/infiniband_verbs/uverbs0/dev              1:3
 *   class/infiniband_verbs/uverbs0/ibdev            mlx5_0
 *   class/infiniband/mlx5_0/node_type               1: CA
 *   class/infiniband/mlx5_0/device/modalias         pci:v000015B3d00001017sv0sd0
 *
 * /dev/null stands in for the device node. It refuses ioctl(), so libibverbs
 * sends its commands by write(). Other commands succeed with a zeroed reply.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))
#define NODE "/dev/infiniband/uverbs0"

static int device_fd = -1;
static unsigned int last_number = 16;

int stat(const char *path, struct stat *status)
{
	return REAL(stat)(strcmp(path, NODE) ? path : "/dev/null", status);
}

int open(const char *path, int flags, ...)
{
	va_list args;
	int mode;

	if (!strcmp(path, NODE))
		return device_fd = REAL(open)("/dev/null", flags);
	va_start(args, flags);
	mode = va_arg(args, int);
	va_end(args);
	return REAL(open)(path, flags, mode);
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	if (fd >= 0 && fd == device_fd)
		return REAL(mmap)(address, length, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return REAL(mmap)(address, length, protection, flags, fd, offset);
}

static void *zeroed_reply(const struct ib_uverbs_cmd_hdr *header)
{
	const struct ib_uverbs_ex_cmd_hdr *body = (const void *)(header + 1);
	size_t size = header->out_words * 4;

	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		size = (header->out_words + body->provider_out_words) * 8;
	return size ? memset((void *)body->response, 0, size) : NULL;
}

static void get_context(struct ib_uverbs_get_context_resp *reply)
{
	reply->async_fd = eventfd(0, 0);
	reply->num_comp_vectors = 1;
	*(struct mlx5_ib_alloc_ucontext_resp *)(reply + 1) = (struct mlx5_ib_alloc_ucontext_resp){
		.qp_tab_size = 1 << 18,
		.bf_reg_size = 512,
		.tot_bfregs = 16,
		.cache_line_size = 64,
		.max_sq_desc_sz = 512,
		.max_rq_desc_sz = 512,
		.max_send_wqebb = 32768,
		.max_recv_wr = 32768,
		.max_srq_recv_wr = 32768,
		.num_ports = 1,
	};
}

ssize_t write(int fd, const void *buffer, size_t length)
{
	const struct ib_uverbs_cmd_hdr *header = buffer;
	void *reply;

	if (fd != device_fd)
		return REAL(write)(fd, buffer, length);

	reply = zeroed_reply(header);
	switch (header->command & IB_USER_VERBS_CMD_COMMAND_MASK) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		get_context(reply);
		break;
	case IB_USER_VERBS_CMD_QUERY_PORT:
		*(struct ib_uverbs_query_port_resp *)reply = (struct ib_uverbs_query_port_resp){
			.state = 4,
			.lid = 1,
			.link_layer = 1,
			.max_mtu = 5,
			.active_mtu = 5,
		};
		break;
	case IB_USER_VERBS_CMD_REG_MR:
		last_number++;
		*(struct ib_uverbs_reg_mr_resp *)reply = (struct ib_uverbs_reg_mr_resp){
			.lkey = last_number,
			.rkey = last_number,
		};
		break;
	case IB_USER_VERBS_CMD_CREATE_QP:
		*(struct ib_uverbs_create_qp_resp *)reply = (struct ib_uverbs_create_qp_resp){
			.qpn = ++last_number,
			.max_send_wr = 16,
			.max_recv_wr = 16,
		};
		break;
	}
	return length;
}
