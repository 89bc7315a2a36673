#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Prints each QP's send latency from a trace, with babeltrace2's Python bindings (python3-bt2).

    send_latency.py TRACE

It is a starting point for scripts of your own. It needs ordinary events from the start of each
QP's life; expand a packed trace first, with `ibvtrace export --format ctf`.
"""
import statistics
import sys
from collections import defaultdict, deque
from typing import NamedTuple, Optional

import bt2

IBV_SEND_SIGNALED = 1 << 1
IBV_WC_RECV = 1 << 7
LOST = "events were lost, so posts and completions cannot be paired"


class Qp(NamedTuple):
    host: str
    pid: int
    device: str
    number: int


def read_latencies(trace: str) -> dict[Qp, list[int]]:
    signals_all: dict[Qp, bool] = defaultdict(bool)
    # The times of the outstanding sends; None for one that is not signalled.
    posted: dict[Qp, deque[Optional[int]]] = defaultdict(deque)
    latencies: dict[Qp, list[int]] = defaultdict(list)

    for message in bt2.TraceCollectionMessageIterator(trace):
        if isinstance(message, bt2._DiscardedEventsMessageConst):
            sys.exit(LOST)
        if not isinstance(message, bt2._EventMessageConst):
            continue
        provider, _, name = message.event.name.partition(":")
        if message.event.name == "ibvtrace:gap":
            sys.exit(LOST)
        if provider.startswith("ibvpack_"):
            sys.exit("this trace is packed; expand it with `ibvtrace export --format ctf`")
        fields = message.event.payload_field
        if not provider.startswith("ibv_") or "qp_num" not in fields:
            continue

        host = str(message.event.stream.trace.environment["hostname"])
        qp = Qp(host, int(fields["pid"]), str(fields["dev"]), int(fields["qp_num"]))
        now = message.default_clock_snapshot.ns_from_origin
        if name == "create_qp":
            signals_all[qp] = bool(fields["sq_sig_all"])
            posted[qp].clear()
        elif name == "post_send":
            signalled = signals_all[qp] or int(fields["send_flags"]) & IBV_SEND_SIGNALED
            posted[qp].append(now if signalled else None)
        elif name == "post_abort" or (name == "post_failed" and "SEND" in fields["queue"].labels):
            # A post is recorded before the provider sees it, and these were not accepted.
            for _ in range(min(int(fields["retracted"]), len(posted[qp]))):
                posted[qp].pop()
        elif name == "completion" and "IBV_WC_SUCCESS" in fields["status"].labels:
            # A QP's sends complete in the order of their posts, and wr_id need not be unique.
            while posted[qp] and not int(fields["opcode"]) & IBV_WC_RECV:
                if (then := posted[qp].popleft()) is not None:
                    latencies[qp].append(now - then)
                    break
    return latencies


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: send_latency.py TRACE")
    for qp, times in sorted(read_latencies(sys.argv[1]).items()):
        print(
            f"{qp.host} pid {qp.pid} {qp.device} QP {qp.number}: {len(times)} sends, "
            f"median {statistics.median_low(times)} ns, max {max(times)} ns"
        )


if __name__ == "__main__":
    main()
