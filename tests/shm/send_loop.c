// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* send_loop COUNT: that many small sends between two QPs, for counting system calls. */
#include <stdlib.h>

#include "tests/shm/rig.h"

int main(int argc, char **argv)
{
	struct host host = host_open(4096);
	struct ibv_qp *from = qp_new(&host, IBV_QPT_RC, 1), *to = qp_new(&host, IBV_QPT_RC, 1);

	must(argc == 2);
	qp_connect(from, qp_card(&host, to));
	qp_connect(to, qp_card(&host, from));
	for (int left = atoi(argv[1]); left; left--) {
		must(!post_receive(to, &host, 64, 8));
		must(!post(from, request(&host, IBV_WR_SEND, 0, 8, NULL, 0)));
		must(!next_completion(to->recv_cq).status &&
		     !next_completion(from->send_cq).status);
	}
	return 0;
}
