# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""scenarios.py NAME: prints made-up events with known figures, as JSON Lines for mktrace."""

import json
import sys

US, MS = 1000, 10**6
SIGNALED = 2
# Markup, quotes, terminal controls, a direction override and a format string.
HOSTILE = "</script><img src=x onerror=alert(1)>\"'&\\\x1b[2J\n\x9b\u202e%n<!--"

events = []


class Process:
    def __init__(self, host, pid, comm="job", rank=-1, dev="mlx5_0", lid=1):
        self.host, self.pid, self.dev, self.lid, self.qps = host, pid, dev, lid, 0
        self.emit(0, "state_process", dev="", comm=comm, rank=rank, format=1, start_ticks=1)
        self.emit(1, "state_end", dev="")
        self.emit(2, "open_device", context=1)
        self.emit(10 * US, "alloc_pd", pd=1, context=1, duration_ns=2 * US)
        self.emit(20 * US, "create_cq", cq=1, context=1, cqe=4095, duration_ns=5 * US)
        self.emit(90 * US, "reg_mr", mr=1, pd=1, addr=1 << 20, iova=1 << 20, length=1 << 20, lkey=7,
                  rkey=7, access=15, duration_ns=60 * US)

    def emit(self, time, event, dev=None, provider="mlx5", **fields):
        events.append({"elapsed_ns": time, "host": self.host, "provider": provider, "event": event,
                       "pid": self.pid, "dev": self.dev if dev is None else dev, **fields})

    def repeat(self, time, count, *lines):
        """From `time` on. No other event of the host may fall among them."""
        self.emit(time, "idle")
        events.append({"elapsed_ns": time, "repeat": count, "events": lines})


class Qp:
    def __init__(self, process, number):
        process.qps += 1
        self.process, self.number, self.serial = process, number, process.qps

    def emit(self, time, event, **fields):
        self.process.emit(time, event, qp_num=self.number, **fields)

    def connect(self, peer):
        self.peer = peer
        self.emit(100 * US, "create_qp", qp=self.serial, qp_type="IBV_QPT_RC", context=1, pd=1,
                  send_cq=1, recv_cq=1, max_send_wr=64, max_recv_wr=64, max_send_sge=1,
                  max_recv_sge=1, duration_ns=8 * US)
        self.emit(110 * US, "modify_qp", qp=self.serial, qp_state="IBV_QPS_INIT", attr_mask=0x39,
                  port_num=1, qp_access_flags=15, lid=self.process.lid, duration_ns=4 * US)
        self.emit(120 * US, "modify_qp", qp=self.serial, old_state="IBV_QPS_INIT",
                  qp_state="IBV_QPS_RTR", attr_mask=0x129181, dest_qp_num=peer.number,
                  dlid=peer.process.lid, ah_port_num=1, lid=self.process.lid, path_mtu="IBV_MTU_1024",
                  max_dest_rd_atomic=1, min_rnr_timer=12, duration_ns=4 * US)
        self.emit(130 * US, "modify_qp", qp=self.serial, old_state="IBV_QPS_RTR",
                  qp_state="IBV_QPS_RTS", attr_mask=0x12e01, timeout=14, retry_cnt=7, rnr_retry=7,
                  max_rd_atomic=1, duration_ns=4 * US)

    def post(self, time, wr_id, opcode, length, flags=SIGNALED, rkey=7):
        self.emit(time, "post_send", wr_id=wr_id, opcode="IBV_WR_" + opcode, length=length, num_sge=1,
                  send_flags=flags, addr=1 << 20, lkey=7, remote_addr=1 << 20, rkey=rkey)

    def complete(self, time, wr_id, opcode, status="SUCCESS", **fields):
        self.emit(time, "completion", wr_id=wr_id, cq=1, status="IBV_WC_" + status,
                  opcode="IBV_WC_" + opcode if status == "SUCCESS" else 255, **fields)

    def send(self, time, wr_id, length, latency):
        self.peer.emit(time - US, "post_recv", wr_id=wr_id, length=1 << 16, addr=1 << 20, lkey=7, num_sge=1)
        self.post(time, wr_id, "SEND", length)
        self.peer.complete(time + latency // 2, wr_id, "RECV", byte_len=length)
        self.complete(time + latency, wr_id, "SEND")

    def write(self, time, wr_id, length, latency):
        self.post(time, wr_id, "RDMA_WRITE", length)
        self.complete(time + latency, wr_id, "RDMA_WRITE")

    def fail(self, time):
        self.post(time, 0x2a, "RDMA_WRITE", 64, rkey=0xbad)
        self.post(time + US, 0x2b, "RDMA_WRITE", 64)
        self.complete(time + 20 * US, 0x2a, "RDMA_WRITE", "REM_ACCESS_ERR")
        self.complete(time + 21 * US, 0x2b, "RDMA_WRITE", "WR_FLUSH_ERR")


def pair(a, b, first, second):
    ours, theirs = Qp(a, first), Qp(b, second)
    ours.connect(theirs)
    theirs.connect(ours)
    return ours


def small(host="node1", comm="client", dev="mlx5_0", stage="parse", switch="leaf1"):
    """QP 17 sends 100 messages; QP 19 writes in 10 bursts of 4, and then fails."""
    a, b = Process(host, 71, comm, 0, dev), Process("node2", 90, "server", 1, lid=2)
    sender, writer = pair(a, b, 17, 18), pair(a, b, 19, 20)
    for i in range(100):
        sender.send(MS + i * 200 * US, i, 4096 if i < 75 else 64, (i + 1) * US)
        b.emit(MS + i * 200 * US + 150 * US, "stage", dev="", name=stage, tid=90, duration_ns=30 * US)
    for burst in range(10):
        for i in range(4):
            writer.post(2 * MS + burst * MS + i * US, i, "RDMA_WRITE", 1024, SIGNALED if i == 3 else 0)
        writer.complete(2 * MS + burst * MS + 13 * US, 3, "RDMA_WRITE")
    writer.fail(22 * MS)
    port = {"provider": "host", "dev": "", "guid": 0x2c90200001001, "port": 4, "name": switch}
    for i in range(5):
        a.emit((1 + 5 * i) * MS, "port_counter", counter="PortXmitWait", value=50 * i * i,
               delta=i and 50 * (2 * i - 1), interval_ns=i and 5 * MS, **port)
    a.emit(24 * MS, "link_change", kind="rate", before="4xEDR", after="1xSDR", interval_ns=5 * MS,
           peer_guid=2, peer_port=1, peer_name="spine1", **port)


def hostile():
    small(*(letter + HOSTILE for letter in "hcdsw"))


def lengthy():
    small(*(letter * 200 for letter in "hcdsw"))


def wide(ranks=64):
    """Each of 64 ranks is connected to every other: 4,032 QPs. The last connection fails."""
    processes = [Process(f"node{i // 16}", 1000 + i, rank=i, lid=1 + i // 16) for i in range(ranks)]
    for i in range(ranks):
        for j in range(i):
            qp = pair(processes[i], processes[j], 100 + i * ranks + j, 100 + j * ranks + i)
            qp.write(MS + (i * ranks + j) * US, 1, 65536 // (i - j), 5 * US)
    qp.fail(10 * MS)


def long():
    """More requests than a page holds: writes of 2 us, amid which one takes 50 ms and another fails."""
    a, b = Process("node1", 71), Process("node1", 90)
    busy, failing = pair(a, b, 17, 18), pair(a, b, 19, 20)
    write = ({"event": "post_send", "qp_num": 17, "opcode": "IBV_WR_RDMA_WRITE", "length": 4096, "num_sge": 1,
              "send_flags": SIGNALED, "after_ns": 8 * US},
             {"event": "completion", "qp_num": 17, "cq": 1, "opcode": "IBV_WC_RDMA_WRITE", "after_ns": 2 * US})
    a.repeat(MS + US, 40_000, *write)
    busy.write(402 * MS, 0x50, 4096, 50 * MS)
    a.repeat(453 * MS, 20_000, *write)
    failing.fail(654 * MS)
    a.repeat(655 * MS, 50_000, *write)


def odd():
    """A ring of five, a loopback connection, a peer that is not recorded, and lost events."""
    processes = [Process("node1", 70 + i) for i in range(5)]
    for i, process in enumerate(processes):
        pair(process, processes[i - 1], 10 + i, 20 + i).send(MS, 1, 0, US)
    pair(processes[0], processes[0], 30, 31).write(2 * MS, 1, 8, US)
    pair(processes[1], Process("elsewhere", 1, lid=9), 40, 41).post(3 * MS, 1, "SEND", 8)
    events[:] = [event for event in events if event["host"] == "node1"]
    processes[2].emit(4 * MS, "gap", duration_ns=MS, count=7)
    processes[2].emit(6 * MS, "process_exit", dev="")


if __name__ == "__main__":
    {make.__name__: make for make in (small, hostile, lengthy, wide, long, odd)}[sys.argv[1]]()
    events.sort(key=lambda event: event["elapsed_ns"])
    sys.stdout.writelines(json.dumps(event) + "\n" for event in events)
