# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Writes the trace of a made-up run, for what no device here can be made to do."""
import json
import re
import subprocess
import tempfile
import unittest
from typing import Any

import digests
from mktrace import write_trace

Json = dict[str, Any]

MS = 10**6
SECOND = 10**9
SIGNALED = 2
ALL_ACCESS = 15
BUFFER = 0x10000
# The attr_mask of each step of an RC QP.
TO_INIT, TO_RTR, TO_RTS = 0x39, 0x129181, 0x12E01


class Story(unittest.TestCase):
    def setUp(self) -> None:
        self.lines: list[Json] = []
        self.now = 100 * SECOND

    def wait(self, ns: int) -> None:
        self.now += ns

    def add(self, host: str, pid: int | None, event: str, /, **fields: Any) -> None:
        self.wait(1000)
        place = {"provider": "mlx5", "dev": "mlx5_0", "elapsed_ns": self.now}
        place.update({key: fields.pop(key) for key in list(place) if key in fields})
        self.lines.append({"host": host, "pid": pid, "event": event, **place, **fields})

    def sample(self, event: str, /, **fields: Any) -> None:
        self.add("a", 999, event, **{"provider": "host", "dev": "", **fields})

    def report(self, *options: str) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            write_trace(folder + "/t", self.lines, *options)
            text = subprocess.check_output(["ibvtrace", "report", "--json", folder + "/t"])
            result: Json = json.loads(text)
            digests.check(result, folder + "/t")
        return result

    def expect(self, *patterns: str) -> Json:
        """The findings are exactly these, each matched as "SEVERITY RULE[ likely]: TEXT"."""
        report = self.report()
        found = [
            f"{f['severity']} {f['rule']}{' likely' if f['likely'] else ''}: "
            + " ".join([f["summary"], *f["evidence"], f["advice"]])
            for f in report["findings"]
        ]
        self.assertEqual(len(found), len(patterns), "\n".join(found))
        for text, pattern in zip(found, patterns):
            self.assertRegex(text, re.compile("^" + pattern))
        self.findings: list[Json] = report["findings"]
        return report

    def blames(self, culprit: int | None, cause: tuple[int, str] | None = None) -> None:
        """The PID at fault in expect()'s first finding, and whose event of what name it follows."""
        first = self.findings[0]
        self.assertEqual(first["culprit"] and first["culprit"]["pid"], culprit)
        self.assertEqual(first["cause"] and (first["cause"]["pid"], first["cause"]["event"]), cause)


class End:
    """A process with a PD, an MR whose keys are 0x100, a CQ, and then a QP."""

    def __init__(self, story: Story, host: str, pid: int, lid: int, skew: int = 0,
                 **device: Any) -> None:
        self.story, self.host, self.pid, self.lid, self.skew = story, host, pid, lid, skew
        self.gid = f"fe80::{lid}"
        self.serial = self.qp_num = 0
        self("state_process", dev="", start_ticks=story.now, rank=-1, memlock_limit=2**64 - 1)
        self("state_end", dev="")
        self("open_device", max_qp=64, max_qp_wr=1024, max_sge=4, max_cqe=32767, ports=1,
             max_qp_rd_atom=16, max_qp_init_rd_atom=16, **device)
        self("port", port=1, lid=lid, active_mtu="IBV_MTU_2048", state="IBV_PORT_ACTIVE")
        self("gid", port=1, gid=self.gid)
        self.register(1, 0x100)
        self("create_cq", cq=1, cqe=63)

    def __call__(self, event: str, /, **fields: Any) -> None:
        self.story.add(self.host, self.pid, event, **fields)
        self.story.lines[-1]["elapsed_ns"] += self.skew

    def register(self, mr: int, key: int, **fields: Any) -> None:
        self("reg_mr", **{"mr": mr, "pd": 1, "lkey": key, "rkey": key, "addr": BUFFER,
                          "iova": BUFFER, "length": 8192, "access": ALL_ACCESS, **fields})

    def create(self, qp_num: int, **fields: Any) -> None:
        self.serial, self.qp_num = self.serial + 1, qp_num
        self("create_qp", **{"qp": self.serial, "qp_num": qp_num, "pd": 1, "send_cq": 1,
                             "recv_cq": 1, "qp_type": "IBV_QPT_RC", "max_send_wr": 16,
                             "max_recv_wr": 128, "max_send_sge": 2, "max_recv_sge": 2, **fields})

    def modify(self, old: str, state: str, mask: int = 1, **fields: Any) -> None:
        self("modify_qp", qp=self.serial, qp_num=self.qp_num, attr_mask=mask,
             old_state="IBV_QPS_" + old, qp_state="IBV_QPS_" + state, **fields)

    def local(self) -> Json:
        return {"lid": self.lid, "sgid": self.gid, "active_mtu": "IBV_MTU_2048",
                "port_state": "IBV_PORT_ACTIVE", "gid_type": "IBV_GID_TYPE_IB"}

    def connect(self, peer: "End", access: int = ALL_ACCESS, depth: int = 4, **path: Any) -> None:
        self.modify("RESET", "INIT", TO_INIT, port_num=1, qp_access_flags=access)
        self.modify("INIT", "RTR", TO_RTR, **{
            "dest_qp_num": peer.qp_num, "dlid": peer.lid, "dgid": peer.gid, "is_global": 1,
            "ah_port_num": 1, "path_mtu": "IBV_MTU_1024", "rq_psn": peer.pid,
            "max_dest_rd_atomic": depth, "min_rnr_timer": 12, **self.local(), **path})
        self.modify("RTR", "RTS", TO_RTS, sq_psn=self.pid, timeout=14, retry_cnt=7, rnr_retry=7,
                    max_rd_atomic=4)

    def open_datagram(self, qp_num: int, qkey: int) -> None:
        self.create(qp_num, qp_type="IBV_QPT_UD")
        self.modify("RESET", "INIT", 0x71, port_num=1, qkey=qkey, **self.local())
        self.modify("INIT", "RTR")
        self.modify("RTR", "RTS", 0x10001)

    def destroy(self) -> None:
        self("destroy_qp", qp=self.serial, qp_num=self.qp_num)

    def request(self, wr_id: int, fields: Json) -> Json:
        return {"qp_num": self.qp_num, "wr_id": wr_id, "addr": BUFFER, "length": 64,
                "lkey": 0x100, "num_sge": 1, **fields}

    def send(self, wr_id: int, opcode: str = "SEND", event: str = "post_send", **fields: Any) -> None:
        self(event, **self.request(wr_id, {"opcode": "IBV_WR_" + opcode, "send_flags": SIGNALED,
                                           "rkey": 0x100, "remote_addr": BUFFER, **fields}))

    def recv(self, wr_id: int, **fields: Any) -> None:
        self("post_recv", **self.request(wr_id, fields))

    def done(self, wr_id: int, opcode: str = "SEND", **fields: Any) -> None:
        self("completion", **{"qp_num": self.qp_num, "cq": 1, "wr_id": wr_id, "byte_len": 64,
                              "opcode": "IBV_WC_" + opcode, **fields})

    def fail(self, wr_id: int, status: str, **fields: Any) -> None:
        self("completion", qp_num=self.qp_num, cq=1, wr_id=wr_id, opcode="NONE",
             status=f"IBV_WC_{status}_ERR", **fields)


class Pair(Story):
    """Two processes of one host, each with a QP that is yet to be connected."""

    def setUp(self) -> None:
        super().setUp()
        self.a, self.b = End(self, "a", 71, 1), End(self, "a", 90, 2)
        self.a.create(17)
        self.b.create(18)

    def connect(self) -> None:
        self.a.connect(self.b)
        self.b.connect(self.a)

    def exchange(self, wr_id: int = 1) -> None:
        self.b.recv(wr_id)
        self.a.send(wr_id)
        self.b.done(wr_id, "RECV")
        self.a.done(wr_id)

    def time_out(self, **fields: Any) -> None:
        self.a.send(2, **fields)
        self.wait(540 * MS)
        self.a.fail(2, "RETRY_EXC")
