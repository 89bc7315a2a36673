# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Idle QPs, and the same note or warning from every rank, are folded; nothing else is."""
import errno
import json
import re
import subprocess
import tempfile
import unittest

from browser import Browser
from cm_stories import CLIENT, SERVER, Id
from mktrace import write_trace
from story import End, Pair


class Folds(Pair):
    def setUp(self) -> None:
        super().setUp()
        self.connect()
        self.exchange()
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.made = False

    def text(self, *options: str, without: str = "") -> str:
        trace = self.folder + "/t"
        if not self.made:
            write_trace(trace, self.lines, *(["--without", without] if without else []))
        self.made = True
        return subprocess.check_output(["ibvtrace", "report", *options, trace], text=True)

    def listed(self, *options: str, without: str = "") -> list[int]:
        rows = re.findall(r"mlx5_0 +(\d+) +(?:RC|UD) ", self.text(*options, without=without))
        return sorted(map(int, rows))

    def add_idle(self) -> None:
        self.a.create(30)
        self.b.create(31)
        self.connect()
        self.a.recv(1)
        self.b.recv(1)
        self.a.open_datagram(32, 1)
        self.a.recv(1)
        self.a.destroy()

    def test_idle_qps(self) -> None:
        self.add_idle()
        self.assertEqual(self.listed(), [17, 18])
        self.assertIn("... and 3 idle QPs (no traffic seen; --all shows them)", self.text())
        self.assertEqual(self.listed("--all"), [17, 18, 30, 31, 32])
        self.assertEqual(self.listed("--qp", "17,30,31"), [17, 30, 31])
        self.assertEqual(len(self.report()["qps"]), 5)
        self.text("--html", self.folder + "/page.html")
        with Browser() as browser:
            browser.open(self.folder + "/page.html")
            self.assertEqual(len(browser.texts("#qps tbody tr")), 2)
            self.assertRegex(browser.texts("#qps p")[0], "^3 idle QPs")

    def test_targets_of_writes_are_not_idle(self) -> None:
        self.add_idle()
        self.a.create(40)
        self.b.create(41)
        self.connect()
        self.a.send(1, "RDMA_WRITE")
        self.a.done(1, "RDMA_WRITE")
        # Its peer is not in the trace.
        self.b.create(42)
        self.b.connect(self.a, dest_qp_num=99, dlid=9, dgid="fe80::9")
        self.assertEqual(self.listed(), [17, 18, 40, 41, 42])

    def test_unrecorded_traffic_is_not_idleness(self) -> None:
        self.add_idle()
        self.assertEqual(len(self.listed(without="post_send,post_recv,completion")), 5)

    def test_qps_that_were_never_connected_are_idle_at_any_level(self) -> None:
        self.a.create(30)
        self.b.create(31)
        self.assertEqual(self.listed(without="post_send,post_recv,completion"), [17, 18])

    def test_a_qp_that_the_kernel_readies_is_not_idle(self) -> None:
        client = End(self, "a", 5, 15, node_guid=5, transport="IBV_TRANSPORT_IWARP")
        for qp_num in 30, 31, 32:
            client.create(qp_num)
        call = Id(client, 1, local_addr=CLIENT, local_port=40000, remote_addr=SERVER, remote_port=7471)
        call("cm_connect", state="CONNECTING", qp_num=32)
        call.reads("ESTABLISHED", "CONNECTED")
        self.assertEqual(self.listed(without="post_send,post_recv,completion"), [17, 18, 32])

    def test_the_same_note_from_every_rank(self) -> None:
        for pid, error in (1, errno.EINVAL), (2, errno.EINVAL), (3, errno.EINVAL), (4, errno.ENOMEM):
            rank = End(self, "a", pid, 10 + pid)
            rank.create(0, ret=error, asked_max_inline_data=1024)
            rank.create(50 + pid)
        self.expect("info call-rejected.*the same finding in 2 more processes",
                    "info call-rejected(?!.*Not listed)")
        self.assertEqual([finding["similar"] for finding in self.findings], [2, 0])
        alone = json.loads(self.text("--json", "--pid", "3"))["findings"]
        self.assertEqual([(finding["pid"], finding["similar"]) for finding in alone], [(3, 0)])

    def test_an_unused_connection_in_every_rank(self) -> None:
        for pid in 1, 2, 3:
            rank = End(self, "a", pid, 10 + pid)
            self.lines[-7]["rank"] = pid
            rank.create(50 + pid)
            rank.connect(rank)
        self.expect("info unseen-data-path.*the same finding in 2 more processes")
        self.assertEqual(self.listed(), [17, 18, 51])

    def test_the_same_warning_in_many_ranks(self) -> None:
        for number in range(6):
            ends = []
            for pid in 10 + number, 20 + number:
                ends.append(End(self, "a", pid, pid))
                self.lines[-7]["rank"] = pid
                ends[-1].create(100 + pid)
            ends[0].connect(ends[1])
            ends[0].send(1, "RDMA_WRITE")
            ends[1].connect(ends[0])
            ends[0].done(1, "RDMA_WRITE")
        self.expect("warning not-ready.*the same finding in 3 more processes",
                    *["warning not-ready(?!.*Not listed)"] * 2)
        alone = json.loads(self.text("--json", "--pid", "15"))["findings"]
        self.assertEqual([finding["pid"] for finding in alone], [15])

    def overfill(self) -> None:
        for wr_id in range(128):
            self.b.recv(wr_id)
        self.b("post_failed", **self.b.request(128, {
            "queue": "RECV", "opcode": "NONE", "ret": errno.ENOMEM, "batch": 1}))

    def test_a_spare_receive(self) -> None:
        self.overfill()
        self.expect("warning sq-full: .*128 were outstanding")
        self.a.send(2)
        self.b.done(0, "RECV")
        self.a.done(2)
        self.expect("info sq-full: a spare receive")

    def test_too_many_receives_from_the_start(self) -> None:
        self.a.create(30)
        self.b.create(31)
        self.connect()
        self.overfill()
        self.a.send(2)
        self.b.done(0, "RECV")
        self.a.done(2)
        self.expect("warning sq-full: .*128 were outstanding")

    def test_errors_are_listed_for_each(self) -> None:
        for pid in 1, 2:
            End(self, "a", pid, 10 + pid).create(0, ret=errno.EINVAL)
        self.expect("error call-rejected", "error call-rejected")


unittest.main()
