# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""task_scenarios.py NAME [NUMBER...]: prints the made-up traces on which tasks.py tries the page."""

import json
import sys

from job_stories import Job
from scenarios import MS, SIGNALED, US, Process, events, pair


def queues():
    """As ib_write_bw -q 16, which signals one write in 50. A pair with lower PIDs has 1% of the bytes."""
    quiet = Process("node1", 10, "quiet"), Process("node1", 11, "quiet")
    for number in range(16):
        pair(*quiet, 100 + number, 200 + number).write(MS + number * US, 1, 65536, 5 * US)
    client, server = Process("node1", 71, "client"), Process("node1", 90, "server")
    for number in range(16):
        qp = pair(client, server, 300 + number, 400 + number)
        for burst in range(2):
            start = MS + burst * 30 * MS + number * US
            for i in range(50):
                qp.post(start + i * 200 * US, 50 * burst + i, "RDMA_WRITE", 65536, SIGNALED * (i == 49))
            latency = 13_200 * US if (number, burst) == (11, 1) else 2 * MS + number * US
            qp.complete(start + 49 * 200 * US + latency, 50 * burst + 49, "RDMA_WRITE")


def ranks(count):
    return [Process(f"node{i // 8}", 1000 + i, rank=i, lid=1 + i // 8) for i in range(count)]


def stale():
    """Of 40 ranks, 33 deregisters an MR amid 40,000 other calls, and 5 ms later 2 writes to it."""
    job = ranks(40)
    for i, process in enumerate(job):
        for step in range(1, 13):
            pair(process, job[i - step], 100 + step, 200 + step).write(MS + step * US, 1, 64, 2 * US)
    owner, writer = job[33], pair(job[2], job[33], 17, 18)
    region = {"mr": 2, "pd": 1, "addr": 1 << 20, "iova": 1 << 20, "length": 4096, "lkey": 0xbad, "rkey": 0xbad,
              "access": 15, "duration_ns": 300}
    churn = [{"event": event, **region, "mr": 3, "lkey": 9, "rkey": 9, "duration_ns": 400, "after_ns": 500}
             for event in ("reg_mr", "dereg_mr")]
    owner.emit(2 * MS, "reg_mr", **region)
    owner.repeat(3 * MS, 10_000, *churn)
    owner.emit(14 * MS, "dereg_mr", **region)
    owner.repeat(15 * MS, 10_000, *churn)
    writer.fail(19 * MS)


def stall():
    """Amid quick sends, one waits 494 ms for a receive."""
    qp = pair(Process("node1", 71), Process("node1", 90), 17, 18)
    for i in range(40):
        qp.send((1 if i < 20 else 600) * MS + i * 250 * US, i, 64, 10 * US)
    qp.post(7 * MS, 0x77, "SEND", 64)
    qp.peer.emit(500 * MS, "post_recv", wr_id=0x77, length=1 << 16, addr=1 << 20, lkey=7, num_sge=1)
    qp.peer.complete(501 * MS - US, 0x77, "RECV", byte_len=64)
    qp.complete(501 * MS, 0x77, "SEND")


def churn():
    """The buffer is registered anew for each of 100 writes, which takes 1 ms each time."""
    process = Process("node1", 71)
    qp = pair(process, Process("node1", 90), 17, 18)
    for i in range(100):
        time = (2 + i) * 1100 * US
        region = {"mr": 2 + i, "pd": 1, "addr": 1 << 24, "length": 1 << 20, "lkey": 100 + i, "rkey": 100 + i}
        process.emit(time, "reg_mr", **region, duration_ns=990 * US)
        qp.write(time + US, i, 4096, 5 * US)
        process.emit(time + 20 * US, "dereg_mr", **region, duration_ns=10 * US)


def tail():
    """Nothing retires the last two writes, which are unsignalled. Two more QPs only have receives flushed."""
    client, server = Process("node1", 71), Process("node1", 90)
    qp, idle = pair(client, server, 17, 18), pair(client, server, 19, 20)
    qp.write(MS, 1, 64, 5 * US)
    for wr_id in 2, 3:
        qp.post(wr_id * MS, wr_id, "RDMA_WRITE", 64, flags=0)
    idle.emit(MS, "post_recv", wr_id=9, length=64, addr=1 << 20, lkey=7, num_sge=1)
    idle.emit(49 * MS, "modify_qp", qp=idle.serial, old_state="IBV_QPS_RTS", qp_state="IBV_QPS_ERR", attr_mask=1)
    idle.complete(50 * MS, 9, "RECV", "WR_FLUSH_ERR")


def leak():
    """For 4 s, each write has a new MR of the same buffer."""
    process = Process("node1", 71)
    qp = pair(process, Process("node1", 90), 17, 18)
    for i in range(100):
        time = (1 + 40 * i) * MS
        process.emit(time, "reg_mr", mr=2 + i, pd=1, addr=1 << 24, length=4096, lkey=100 + i, rkey=100 + i, duration_ns=US)
        qp.write(time + US, i, 64, 5 * US)


def lone():
    """In a ring of 16, all writes take 5 us. Only one of rank 11 takes 2 ms, which is a 3,000th of the run."""
    processes = ranks(16)
    for i, process in enumerate(processes):
        qp = pair(process, processes[i - 1], 100 + i, 200 + i)
        for turn in range(7):
            qp.write(MS + turn * 1000 * MS, turn, 64, 2 * MS if (i, turn) == (11, 3) else 5 * US)


def job(count, reach=1, rounds=3):
    """Each rank exchanges messages with the next `reach`. Those from 5 to 9 take 70 times as long."""
    processes = ranks(count)
    pairs = {tuple(sorted((i, (i + step) % count))) for i in range(count) for step in range(1, reach + 1)}
    for i, j in sorted(pairs | ({(5, 9)} if count > 9 else set())):
        ours = pair(processes[i], processes[j], 100_000 + i * 300 + j % 300, 100_000 + j * 300 + i % 300)
        for turn in range(rounds):
            for qp, sender, receiver in (ours, i, j), (ours.peer, j, i):
                latency = (700 if (sender, receiver) == (5, 9) else 10) * US + (i + j + turn) % 7 * 100
                qp.send((1 + turn) * MS + (receiver - sender) % 16 * 12 * US, turn,
                        65536 if (sender, receiver) == (3, 4) else 4096, latency)


def hang():
    """Rank 5 of 16 stops for 3 s. The trace is to be made without requests."""
    story = Job()
    story.setUp()
    story.ring(16)
    story.ask(4, 5)
    story.stall(3, absent=[5])
    events.extend(story.lines)


if __name__ == "__main__":
    makers = {make.__name__: make for make in (queues, stale, stall, churn, tail, leak, lone, job, hang)}
    makers[sys.argv[1]](*map(int, sys.argv[2:]))
    events.sort(key=lambda event: event["elapsed_ns"])
    sys.stdout.writelines(json.dumps(event) + "\n" for event in events)
