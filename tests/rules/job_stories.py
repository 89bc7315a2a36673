#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Made-up jobs that hang, lose a rank, or only look as if they did."""
import subprocess
import tempfile
import unittest
from collections.abc import Iterable
from typing import Any

from mktrace import write_trace
from story import MS, SECOND, End, Json, Story

SIGABRT, SIGKILL, SIGSEGV, SIGTERM = 6, 9, 11, 15
FAILURE = 1 << 8
CONTROL = ("--without", "post_send,post_recv,post_sge,completion")


class Rank(End):
    """A process that is recorded as with --detail control: it shows only its counts."""

    def __init__(self, story: Story, number: int, size: int, hosts: int) -> None:
        super().__init__(story, f"node{number * hosts // size}", 100 + number, 1 + number)
        described = next(line for line in reversed(story.lines) if line["event"] == "state_process")
        described.update(rank=number, world_size=size)
        self.began = self.moved = self.polled = story.now
        self.links: dict[int, dict[str, int]] = {}
        self.polls = 0

    def count(self, peer: int, **more: int) -> None:
        link = self.links[peer]
        for name, value in more.items():
            link[name] = link.get(name, 0) + value
        self.moved = self.story.now
        self("qp_progress", from_start=1, **link)

    def round(self, polls: bool, **fields: Any) -> None:
        now = self.story.now + 1000
        self.polls += polls
        self.polled = now if polls else self.polled
        self("progress", dev="", empty_polls=self.polls, counted_ns=now - self.began,
             sends=sum(link.get("sends", 0) for link in self.links.values()),
             completions=sum(link.get("recv_completions", 0) for link in self.links.values()),
             still_ns=now - self.moved, unpolled_ns=now - self.polled, next_ms=500, **fields)

    def seen(self, event: str, **fields: Any) -> None:
        self.story.add(self.host, 1, event, provider="host", dev="", process=self.pid, **fields)

    def fail_with(self, peer: int, status: str) -> None:
        self("completion_error", qp_num=self.links[peer]["qp_num"], cq=1, wr_id=1, opcode="NONE",
             status=f"IBV_WC_{status}_ERR")

    def end(self, status: int) -> None:
        self.seen("process_end", status=status)


class Job(Story):
    def report(self, *options: str) -> Json:
        return super().report(*CONTROL, *options)

    def launch(self, size: int, pairs: Iterable[tuple[int, int]], hosts: int = 1,
               ranked: bool = True) -> None:
        self.ranks = [Rank(self, number, size, hosts) for number in range(size)]
        self.pairs = list(pairs)
        for line in self.lines:
            if not ranked and line["event"] == "state_process":
                line.update(rank=-1, world_size=0)
        for one, other in self.pairs:
            ends = self.ranks[one], self.ranks[other]
            for end, peer in zip(ends, (other, one)):
                end.create(1000 + peer)
                end.links[peer] = {"qp": end.serial, "qp_num": end.qp_num}
            ends[0].connect(ends[1])
            ends[1].connect(ends[0])

    def ring(self, size: int, **options: Any) -> None:
        self.launch(size, [(i, (i + 1) % size) for i in range(size)], **options)
        self.work()

    def star(self, size: int, **options: Any) -> None:
        self.launch(size, [(0, i) for i in range(1, size)], **options)
        self.work()

    def work(self) -> None:
        """Each pair takes ten turns."""
        self.wait(100 * MS)
        for one, other in self.pairs:
            self.ranks[one].count(other, sends=10, recv_completions=10)
            self.ranks[other].count(one, sends=10, recv_completions=10)
        for rank in self.ranks:
            rank.round(True)

    def ask(self, one: int, other: int, taken: bool = False) -> None:
        self.ranks[one].count(other, sends=1)
        if taken:
            self.ranks[other].count(one, recv_completions=1)

    def stall(self, seconds: float, absent: Iterable[int] = (), gone: Iterable[int] = ()) -> None:
        absent, gone = set(absent), set(gone)
        for _ in range(int(2 * seconds)):
            self.wait(500 * MS)
            for number, rank in enumerate(self.ranks):
                if number not in gone:
                    rank.round(number not in absent)

    def end(self, status: int, but: Iterable[int] = ()) -> None:
        spared = set(but)
        for number, rank in enumerate(self.ranks):
            if number not in spared:
                rank.end(status)

    def time_out(self, one: int, other: int) -> None:
        self.wait(540 * MS)
        self.ranks[one].fail_with(other, "RETRY_EXC")

    def leave_out(self, number: int) -> None:
        pid = self.ranks[number].pid
        self.lines = [line for line in self.lines if pid not in (line["pid"], line.get("process"))]


class Sleepers(Job):
    def report(self, *options: str) -> Json:
        return Story.report(self, *options)

    def test_rank_that_stops_between_an_event_and_the_next_arming(self) -> None:
        for turns, finding in (1, "error missed-wakeup likely: "), (2, "error hang: rank 1 "):
            self.setUp()
            self.launch(2, [(0, 1)])
            sender, sleeper = self.ranks
            sleeper("resize_cq", cq=1, cqe=63, has_channel=1)
            for turn in range(turns + 1):
                sleeper.recv(turn)
                if turn < turns:
                    sleeper("req_notify_cq", cq=1)
                sender.send(turn)
                sender.done(turn)
                if turn < turns:
                    sleeper("cq_event", cq=1)
                    sleeper.done(turn, "RECV")
            self.work()
            self.ask(0, 1)
            self.stall(3, absent=[1])
            self.expect(finding)


class Hangs(Job):
    def test_one_rank_stops(self) -> None:
        self.ring(8)
        self.ask(4, 5)
        self.stall(3, absent=[5])
        self.ranks[5].seen("process_state", threads=2)
        for _ in range(2):
            self.ranks[5].seen("thread_state", state="sleeping", waits_in="futex_wait")
        self.expect(r"error hang: rank 5 \(node0 pid 105\) stopped at 0.10 s, and all 7 other ranks "
                    "wait for it It has not polled or posted since. Ranks 4 and 6 wait for it "
                    "directly; the rest wait through them. The wait has lasted 3 s. "
                    "It has yet to poll 1 message from rank 4. "
                    "It is alive, and its threads were in futex_wait when the recording ended. "
                    "Look at rank 5 with a debugger, or run: ibvtrace inspect 105$")
        self.blames(105)

    def test_processes_without_ranks(self) -> None:
        self.star(4, ranked=False)
        for client in 1, 2, 3:
            self.ask(client, 0)
        self.stall(2, absent=[0])
        self.expect("error hang: node0 pid 100 stopped .* all 3 other processes .* Pids 101, 102 and 103")

    def test_a_waiting_rank_gives_up_first(self) -> None:
        self.ring(5)
        self.ask(1, 2)
        self.stall(4, absent=[2])
        self.ranks[1].end(SIGABRT)
        self.time_out(0, 1)
        self.ranks[0].end(FAILURE)
        self.wait(SECOND)
        self.end(SIGTERM, but=[0, 1])
        self.expect("error hang: rank 2 .* 1 failed request follows in rank 0.* rank 1 was killed by signal 6")

    def test_farewells_after_the_signal(self) -> None:
        self.ring(4)
        self.ask(1, 2)
        self.stall(3, absent=[2])
        self.add("node0", 1, "job_signal", provider="host", dev="", signal=SIGTERM)
        self.ask(0, 3, taken=True)
        self.stall(0.5, absent=[2])
        self.end(0)
        self.expect("error hang: rank 2 ")

    def test_keep_alives_are_no_traffic(self) -> None:
        self.ring(4)
        self.ask(1, 2)
        for _ in range(6):
            self.ranks[3].count(0, sends=1, one_sided=1)
            self.stall(0.5, absent=[2])
        self.expect("error hang: rank 2 ")

    def test_a_library_that_arms_and_polls(self) -> None:
        self.ring(4)
        for _ in range(4):
            self.wait(500 * MS)
            for number, rank in enumerate(self.ranks):
                rank.round(number != 2, armed=1)
        self.expect("error hang.*: rank 2 .* stopped at")

    def test_a_timer_polls_in_the_rank_that_stopped(self) -> None:
        self.ring(4)
        for _ in range(4):
            for number, rank in enumerate(self.ranks):
                rank.polls += 10 if number == 2 else 20000
            self.stall(0.5)
        self.ranks[2].seen("process_state", threads=3)
        self.expect("error hang likely: rank 2 .* stopped at .* a library's timer")

    def test_a_silent_rank(self) -> None:
        self.ring(4)
        self.stall(3, gone=[3])
        self.expect("error hang: rank 3 .* the whole process was stopped or killed")

    def test_a_stopped_rank_is_continued_to_be_ended(self) -> None:
        self.ring(3)
        self.ask(0, 1)
        self.stall(3, gone=[1])
        self.ranks[1].count(2, sends=1)
        self.ranks[1].round(True)
        self.wait(200 * MS)
        self.end(SIGTERM)
        self.expect("error hang: rank 1 ")

    def test_the_job_runs_on_between_sigcont_and_sigterm(self) -> None:
        for signalled in True, False:
            self.setUp()
            self.ring(4)
            self.ranks[1].seen("process_state", threads=1, stopped=1)
            self.stall(3, gone=[1])
            if signalled:
                self.add("node0", 1, "job_signal", provider="host", dev="", signal=SIGTERM)
            self.ranks[1].round(True)
            self.ranks[1].seen("process_state", threads=1, running=1)
            for _ in range(10):
                self.work()
            self.end(SIGTERM)
            self.expect("error hang: rank 1 .* stopped at 0.10 s, .* stopped by a signal")

    def test_a_short_sleep_or_write_is_only_likely(self) -> None:
        for state, place in ("sleeping", "hrtimer_nanosleep"), ("blocked", "folio_wait_bit"):
            self.setUp()
            self.ring(4)
            self.ask(0, 1)
            self.stall(3, absent=[1])
            self.ranks[1].seen("process_state", threads=1)
            self.ranks[1].seen("thread_state", state=state, waits_in=place)
            self.expect("error hang likely: rank 1 .* may end by itself, and has been for only 3 s")
            self.stall(60, absent=[1])
            self.expect("error hang: rank 1 ")

    def test_being_stopped_outweighs_earlier_pauses(self) -> None:
        self.ring(4)
        for _ in range(2):
            self.stall(4, absent=[1])
            self.work()
        self.ranks[1].seen("process_state", threads=1, stopped=1)
        self.stall(2, gone=[1])
        self.expect("error hang: rank 1 .* stopped by a signal or a debugger")

    def test_the_ends_of_a_job_leave_one_note_on_the_trace(self) -> None:
        self.ring(8)
        for rank in self.ranks:
            rank("tally", dev="", reason="PERIOD", series=1, next_ms=250)
        self.stall(2, absent=[5])
        self.end(SIGTERM)
        self.expect("error hang.*: rank 5 ",
                    "info unconfirmed-events: .* 7 other processes of its job")

    def test_the_rank_that_is_asked_for_among_several(self) -> None:
        self.ring(8)
        self.ask(5, 6)
        self.stall(2, absent=[1, 6])
        self.expect("error hang: rank 6 .* 6 of the 7 other ranks .* Rank 1 does not poll either")

    def test_a_computing_rank_is_only_likely(self) -> None:
        self.ring(4)
        self.ask(0, 1)
        self.stall(1.5, absent=[1])
        self.ranks[1].seen("process_state", threads=1, running=1)
        self.expect()
        self.stall(2, absent=[1])
        self.expect("error hang likely: rank 1 .* long computation")

    def test_the_culprit_is_not_in_the_trace(self) -> None:
        self.star(5)
        self.stall(2, absent=[0])
        self.leave_out(0)
        self.expect(r"error hang likely: .* all 4 other ranks wait for rank 0 \(not in the trace\)")
        self.assertEqual(self.findings[0]["culprit"], {"host": None, "pid": None, "rank": 0})

    def test_a_cycle(self) -> None:
        self.ring(3, ranked=False)
        for one in range(3):
            self.ask(one, (one + 1) % 3, taken=True)
        self.stall(2)
        self.expect("error hang likely: .* cycle: pid 100 -> pid 101 -> pid 102 -> pid 100")
        self.blames(None)

    def test_all_poll_and_one_does_not_answer(self) -> None:
        self.ring(5)
        for one, other in (1, 2), (3, 2), (0, 1):
            self.ask(one, other, taken=True)
        self.stall(2)
        self.expect("error hang likely: .* all 5 ranks wait, likely for rank 2 .* Ranks 1 and 3 await "
                    "an answer from rank 2. Rank 0 awaits an answer from rank 1")

    def test_two_jobs_in_one_trace(self) -> None:
        self.ring(3)
        self.stall(2, absent=[1])
        self.end(SIGTERM)
        first, self.lines = self.lines, []
        self.ring(3)
        self.stall(2, absent=[2])
        self.end(SIGTERM)
        for line in self.lines:
            key = "process" if "process" in line else "pid"
            line[key] += 50
        self.lines = first + self.lines
        self.expect("error hang.*: rank 1 ", "error hang.*: rank 2 .*pid 152")

    def test_4096_ranks_give_one_finding_on_one_screen(self) -> None:
        self.ring(4096, hosts=16)
        self.ask(2999, 3000)
        self.stall(2, absent=[3000])
        self.end(SIGTERM)
        with tempfile.TemporaryDirectory() as folder:
            write_trace(folder + "/t", self.lines, *CONTROL)
            text = subprocess.check_output(["ibvtrace", "report", folder + "/t"], text=True)
        found = [line for line in text.splitlines() if line.startswith(("error ", "warning "))]
        self.assertEqual(len(found), 1, text)
        self.assertRegex(found[0], "^error  hang  rank 3000 .* all 4095 other ranks wait for it$")
        self.assertLessEqual(len(text.splitlines()), 50, text)


class Deaths(Job):
    def test_failures_and_signals_fold_under_it(self) -> None:
        self.ring(5)
        self.ranks[2].end(SIGSEGV)
        for victim in 1, 0:
            self.time_out(victim, victim + 1)
            self.ranks[victim].end(FAILURE)
        self.end(SIGTERM, but=[0, 1, 2])
        self.expect(r"error rank-died: rank 2 \(node0 pid 102\) was killed by signal 11 \(SIGSEGV\) at "
                    ".* 2 failed requests follow in ranks 0 and 1. .* ranks 0 and 1 exited with status 1; "
                    "ranks 3 and 4 were killed by signal 15")
        self.blames(102, (102, "process_end"))

    def test_the_launcher_ends_the_rest_at_once(self) -> None:
        self.ring(4)
        self.ranks[3].end(SIGKILL)
        self.wait(5 * MS)
        self.end(SIGTERM, but=[3])
        self.expect("error rank-died: rank 3 .* signal 9 .* out-of-memory")

    def kill_one_and_then_all(self, hosts: int, lead: int) -> None:
        self.ring(4, hosts=hosts)
        self.ranks[0].end(SIGKILL)
        self.wait(lead)
        for rank in self.ranks[1:]:
            rank.round(True)
        self.end(SIGKILL, but=[0])

    def test_the_launcher_kills_the_rest_at_once(self) -> None:
        self.kill_one_and_then_all(1, 6 * MS)
        self.expect(r"info rank-died likely: rank 0 .* signal 9 .* 6(\.\d+)? ms before any other .* a time limit")
        self.blames(100, (100, "process_end"))

    def test_the_hosts_clocks_cannot_order_the_ends(self) -> None:
        self.kill_one_and_then_all(4, 6 * MS)
        self.expect("info rank-died likely: rank 0")
        # Only the set-up ties these clocks, so a slow one leaves them milliseconds apart.
        began = self.lines[0]["elapsed_ns"]
        for line in self.lines:
            line["elapsed_ns"] += 2000 * min(line["elapsed_ns"] - began, MS)
        self.assertGreater(self.expect()["hosts"][1]["clock_error_ns"], 6 * MS)

    def test_the_launcher_is_killed_too(self) -> None:
        for status, *said in (SIGKILL,), (137 << 8,), (255 << 8, "info rank-died likely"):
            self.setUp()
            self.kill_one_and_then_all(1, 6 * MS)
            self.add("node0", 1, "command_end", provider="host", dev="", status=status)
            self.expect(*said)

    def test_the_rest_live_on_until_the_launcher_kills_them(self) -> None:
        self.kill_one_and_then_all(1, 200 * MS)
        self.expect("error rank-died: rank 0 .* signal 9 .* ranks 1, 2 and 3 were killed by signal 9")

    def test_a_kill_of_the_whole_job_reaches_one_host_first(self) -> None:
        self.kill_one_and_then_all(4, 200 * MS)
        self.assertEqual([f for f in self.report()["findings"] if f["severity"] != "info"], [])

    def test_it_is_killed_after_keeping_the_rest_waiting(self) -> None:
        self.ring(4)
        self.stall(3, absent=[1])
        self.ranks[1].end(SIGKILL)
        self.stall(1, gone=[1])
        self.end(SIGTERM, but=[1])
        self.expect("error rank-died: rank 1 .* Its last traffic came 3 s before")

    def test_an_earlier_error_stays_the_one_finding(self) -> None:
        self.ring(4)
        self.ranks[1].fail_with(2, "LOC_PROT")
        self.ranks[1].end(FAILURE)
        self.time_out(0, 1)
        self.end(SIGTERM, but=[1])
        self.expect("error (?!rank-died).* Then rank 1 .* exited with status 1. 1 failed request follows")

    def test_one_client_of_a_server_is_no_job(self) -> None:
        self.star(4, ranked=False)
        self.ranks[2].end(SIGKILL)
        self.time_out(0, 2)
        self.expect("error peer-gone")

    def test_a_service_that_goes_on_without_one(self) -> None:
        for signal, *said in (SIGTERM,), (SIGSEGV, "info peer-gone: .*pid 102.* signal 11 .* 2 connections open"):
            self.setUp()
            self.ring(3, ranked=False)
            self.ranks.pop(2).end(signal)
            self.pairs = []
            for _ in range(20):
                self.wait(100 * MS)
                self.ranks[0].count(1, sends=1, recv_completions=1)
                self.ranks[1].count(0, sends=1, recv_completions=1)
                self.work()
            self.expect(*said)
        self.blames(102, (102, "process_end"))

    def test_the_dead_rank_is_not_in_the_trace(self) -> None:
        self.ring(4)
        self.time_out(2, 3)
        self.ranks[2].end(FAILURE)
        self.end(SIGTERM, but=[2, 3])
        self.leave_out(3)
        self.expect(r"error rank-died likely: rank 3 \(not in the trace\) stopped answering")


class Farewells(Job):
    """Rank 1 finishes, and a last write of rank 0's finds it gone."""

    def report(self, *options: str) -> Json:
        return Story.report(self, *options, *self.detail)

    def miss_it(self, length: int, status: int = 0, detail: tuple[str, ...] = ()) -> None:
        self.detail = detail
        self.launch(2, [(0, 1)])
        self.work()
        self.ranks[1].destroy()
        self.ranks[1].end(0)
        self.ranks[0].send(7, "RDMA_WRITE", length=length, num_sge=int(length > 0))
        self.wait(540 * MS)
        self.ranks[0]("completion_error", qp_num=1001, cq=1, wr_id=7, opcode="NONE",
                      status="IBV_WC_RETRY_EXC_ERR")
        self.ranks[0].end(status)

    def test_a_flush_loses_nothing(self) -> None:
        self.miss_it(0)
        self.expect("info rank-died: rank 1 .* finished .* 1 failed request follows .* the last 540 ms later")
        self.blames(None)

    def test_data_is_lost_though_all_exit_well(self) -> None:
        self.miss_it(64)
        self.expect("error rank-died: rank 1 .* exited with status 0")

    def test_the_flush_makes_the_other_fail(self) -> None:
        self.miss_it(0, FAILURE)
        self.expect("error rank-died: rank 1 .* exited with status 0")

    def test_the_request_was_not_recorded(self) -> None:
        self.miss_it(0, detail=CONTROL)
        self.expect("warning rank-died: rank 1 .* exited with status 0")


class NoAlarm(Job):
    def test_a_shared_pause(self) -> None:
        self.ring(4)
        self.stall(10, absent=range(4))
        self.end(SIGTERM)
        self.expect()

    def test_an_idle_server(self) -> None:
        for size in 2, 5:
            self.setUp()
            self.star(size)
            self.stall(10, absent=range(1, size))
            self.end(SIGTERM)
            self.expect()

    def test_a_server_whose_clients_have_left(self) -> None:
        self.star(4, ranked=False)
        self.ranks[1].end(SIGKILL)
        self.end(0, but=[0, 1])
        self.stall(10, gone=[1, 2, 3])
        self.expect()

    def test_a_slow_start(self) -> None:
        self.launch(3, [(0, 1), (1, 2), (2, 0)])
        self.ask(0, 1)
        self.stall(4, absent=[1])
        self.expect()
        self.stall(2, absent=[1])
        self.expect("error hang likely: rank 1 .* slow to start")

    def test_a_pause_like_those_before(self) -> None:
        self.ring(4)
        self.stall(4, absent=[0])
        self.work()
        self.stall(4, absent=[0])
        self.expect("warning hang likely: rank 0 .* an earlier pause of 4.* s ended by itself")
        self.work()
        self.ask(1, 0)
        self.stall(4, absent=[0])
        self.expect()
        self.stall(12, absent=[0])
        self.expect("error hang: rank 0 ")

    def test_a_rank_that_was_stopped_for_a_while(self) -> None:
        self.ring(4)
        self.ranks[1].seen("process_state", threads=1, stopped=1)
        self.stall(3, gone=[1])
        self.ranks[1].seen("process_state", threads=1, running=1)
        for _ in range(40):
            self.work()
        self.end(SIGTERM)
        self.expect()

    def test_an_orderly_end_that_waits_for_one(self) -> None:
        self.ring(4)
        self.stall(5, absent=[0])
        self.ranks[0].end(0)
        self.stall(2, gone=[0])
        self.end(0, but=[0])
        self.expect()

    def test_a_rank_that_finishes_early(self) -> None:
        self.ring(4)
        self.ranks.pop().end(0)
        self.pairs = [(0, 1), (1, 2)]
        for _ in range(20):
            self.work()
        self.end(SIGTERM)
        self.expect()

    def test_a_time_limit_on_a_loaded_host(self) -> None:
        for signal, *said in (SIGTERM,), (SIGKILL, "info rank-died likely: .* a time limit"):
            self.setUp()
            self.ring(4)
            self.ranks[2].end(signal)
            self.wait(1500 * MS)
            self.end(signal, but=[2])
            self.expect(*said)

    def test_a_receive_queue_is_topped_up_without_counting(self) -> None:
        for messages, status, said in (500, 0, "info"), (500, FAILURE, "warning"), (50, 0, "warning"):
            self.setUp()
            self.launch(2, [(0, 1)])
            self.work()
            self.ranks[0]("post_failed", qp_num=1001, queue="RECV", ret=12, batch=1, num_sge=1)
            self.ranks[1].count(0, sends=messages)
            self.ranks[0].count(1, recv_completions=messages)
            self.end(status)
            self.expect(f"{said} sq-full likely")

    def test_all_are_killed_in_one_instant(self) -> None:
        self.ring(4)
        self.end(SIGKILL)
        self.expect()

    def test_errors_as_the_time_limit_strikes(self) -> None:
        self.ring(4)
        self.end(SIGTERM, but=[0])
        self.time_out(0, 1)
        self.ranks[0].end(FAILURE)
        self.expect("info rank-died: the whole job was ended from outside")


if __name__ == "__main__":
    unittest.main()
