# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What diff says of pairs of made-up runs, and when report calls runs unrelated."""
import glob
import json
import os
import random
import re
import subprocess
import unittest

from made_up import US, Run, job, stream
from story import MS, SECOND, Json

CONTROL = ("--without", "post_send,post_recv,completion")
BASE = stream()


def ibvtrace(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["ibvtrace", *words], text=True, capture_output=True, check=False)


class Diff(unittest.TestCase):
    def expect(self, before: str, after: str, status: int, *patterns: str) -> Json:
        """The changes are exactly these, each matched as "VERDICT WHO: SUMMARY"."""
        done = ibvtrace("diff", "--json", "--check", before, after)
        result: Json = json.loads(done.stdout)
        found = [f"{c['verdict']} {c['who']}: {c['summary']}" for c in result["changes"]]
        self.assertEqual((done.returncode, len(found)), (status, len(patterns)), found)
        for text, pattern in zip(found, patterns):
            self.assertRegex(text, "^" + pattern)
        self.assertEqual(result["clearly_worse"], status == 1)
        self.notes = " ".join(result["notes"])
        self.causes = [result["changes"][i]["name"] for c in result["changes"][:1] for i in c["causes"]]
        return result


class Speed(Diff):
    def test_like_runs(self) -> None:
        draw = random.Random(1)
        runs = [stream(gap=lambda _: 20 * US + int(draw.expovariate(1 / MS))) for _ in range(5)]
        for i, before in enumerate(runs):
            for after in runs[:i]:
                self.expect(before, after, 0)

    def test_halved_rate_and_its_cause(self) -> None:
        slow = stream(gap=2 * MS, path={"path_mtu": "IBV_MTU_256"})
        change = self.expect(BASE, slow, 1, r"worse bench \(sender\): bandwidth .* \(2.0 times lower\)",
                             r"changed bench \(passive end, sender\): path MTU 1024 -> 256")["changes"][0]
        self.assertEqual(self.causes, ["path_mtu"])
        self.assertAlmostEqual(change["after"] / (4096 * 500), 1, delta=0.02)
        self.expect(slow, BASE, 0, "better .*bandwidth", "changed .*256 -> 1024")
        text = ibvtrace("diff", BASE, slow)
        self.assertEqual(text.returncode, 0)
        self.assertRegex(text.stdout, r"\nWORSE .*\n +Possible cause: .*path MTU 1024 -> 256(.|\n)*is clearly worse")

    def test_a_small_loss_does_not_fail(self) -> None:
        self.expect(BASE, stream(gap=1500 * US), 0, "worse .*1.5 times lower")
        self.expect(BASE, stream(gap=1200 * US), 0)

    def test_a_longer_run_is_no_slower(self) -> None:
        self.expect(BASE, stream(count=300), 0)

    def test_a_longer_run_makes_more_calls(self) -> None:
        def registering(count: int) -> str:
            run = Run()
            a, _ = run.pair()
            run.writes(a, count=count)
            for i in range(count):
                run.wait(MS)
                a.register(2 + i, 0x200)
                a("dereg_mr", mr=2 + i, lkey=0x200, rkey=0x200)
            return run.write()
        self.expect(registering(30), registering(90), 0)

    def test_new_sleep_on_a_busy_machine(self) -> None:
        self.expect(stream(latency=900 * US, queued=0.95), stream(latency=900 * US, queued=0.4, asleep=0.55), 0,
                    "worse None: bottleneck late-polling is new")

    def test_waits_for_a_cpu(self) -> None:
        idle = stream(queued=0)
        self.expect(idle, stream(gap=3 * MS, latency=MS, queued=0.67), 0)
        self.assertRegex(self.notes, "Waits for a CPU may have taken 67% of AFTER, so a loss of speed may not show")
        self.expect(idle, stream(gap=3 * MS, queued=0.1), 1, "worse .*3.0 times lower")
        self.expect(stream(gap=2 * MS, queued=0.5), stream(gap=4 * MS, queued=0.5), 1, "worse .*2.0 times")

    def test_the_placing_of_threads(self) -> None:
        self.expect(stream(gap=US, latency=500), stream(gap=2 * US, latency=1500), 0)

    def test_pauses(self) -> None:
        self.expect(BASE, stream(gap=lambda i: 100 * MS if i == 50 else MS), 0)
        self.expect(BASE, stream(gap=lambda i: SECOND if i == 0 else MS, queued=0), 0)
        self.expect(BASE, stream(gap=lambda i: SECOND if i == 50 else MS, queued=0), 1, "worse .*bandwidth")

    def test_too_few_requests(self) -> None:
        self.expect(stream(count=4), stream(count=4, gap=9 * MS), 0)
        self.assertIn("No rate was compared", self.notes)

    def test_no_traffic(self) -> None:
        self.expect(BASE, stream(count=0), 1, "worse None: sends and receives 100 -> 0",
                    "changed None: info unseen-data-path")

    def test_latency(self) -> None:
        self.expect(BASE, stream(latency=400 * US), 1, "worse .*median latency 10 us -> 400 us")

    def test_sizes(self) -> None:
        self.expect(BASE, stream(size=1024), 1, "worse .*bandwidth", "changed .*size 4 KiB -> 1 KiB")
        self.assertEqual(self.causes, ["mean_size"])
        self.expect(BASE, stream(size=16384, gap=4 * MS, latency=400 * US), 0,
                    "changed .*latency", "changed .*size", "changed .*message rate")

    def test_registration(self) -> None:
        run = Run()
        a, _ = run.pair()
        run.writes(a, 2 * MS)
        for i in range(100):
            a.register(2 + i, 0x200, duration_ns=MS, elapsed_ns=run.now + i * 2 * MS + 1500 * US)
            a("dereg_mr", mr=2 + i, lkey=0x200, rkey=0x200, elapsed_ns=run.now + i * 2 * MS + 1600 * US)
        result = json.loads(ibvtrace("diff", "--json", BASE, run.write()).stdout)
        causes = [result["changes"][i]["summary"] for i in result["changes"][0]["causes"]]
        self.assertIn("calls of reg_mr 2 -> 102", causes)


class Matching(Diff):
    def test_like_ranks_are_folded(self) -> None:
        before = job([MS] * 6)
        result = self.expect(before, job([2 * MS, 2 * MS, 2 * MS, MS, 2 * MS, MS], host="b", depth=8), 1,
                             "worse ranks 0-2, 4: bandwidth", "changed ranks 0-5: send queue depth 16 -> 8",
                             "changed ranks 0-5: host a -> b")
        self.assertEqual(result["changes"][0]["ranks"], [0, 1, 2, 4])

    def test_more_ranks_share_the_work(self) -> None:
        before = job([MS] * 3)
        self.expect(before, job([2 * MS] * 6), 0, "changed ranks 0-2: bandwidth", "changed ranks 3-5: only in AFTER")
        self.expect(before, job([4 * MS] * 6), 1, "worse ranks 0-2: bandwidth", "changed ranks 3-5: only in AFTER")

    def test_client_and_server_of_one_program(self) -> None:
        def talk(server_first: bool, reply: int) -> str:
            run = Run()
            client, server = run.pair()[::-1 if server_first else 1]
            run.writes(client, size=64)
            run.wait(100 * US)
            run.writes(server, size=reply)
            return run.write()
        self.expect(talk(False, 4096), talk(True, 8192), 0, r"better bench \(second to send\): bandwidth",
                    r"changed bench \(second to send\): mean message size 4 KiB -> 8 KiB")

    def test_renamed_program_with_more_qps(self) -> None:
        run = Run()
        a, b = run.pair(("new\x1b[2J", "new\x1b[2J"))
        run.writes(a, count=50)
        run.join(a, b)
        run.wait(49 * MS)
        run.writes(a, count=50)
        after = run.write()
        self.expect(BASE, after, 0, "changed .*QPs in a process 1 -> 2", "changed .*program bench -> new")
        self.assertNotIn("\x1b", ibvtrace("diff", BASE, after).stdout)


class Errors(Diff):
    def failing(self, status: str, **path: int) -> str:
        run = Run()
        a, _ = run.pair(**path)
        run.writes(a)
        run.finish()
        a.send(0x2a + run.serial, "RDMA_WRITE")
        a.fail(0x2a + run.serial, status)
        return run.write()

    def test_new_and_gone(self) -> None:
        failed = self.failing("REM_ACCESS", access=0)
        self.expect(BASE, failed, 1, "worse None: error .* is new: .*remote access error",
                    "changed .*QP access flags 0xf -> 0x0")
        self.assertEqual(self.causes, ["qp_access_flags"])
        self.expect(failed, BASE, 0, "better None: error .* is gone", "changed")
        self.expect(failed, self.failing("REM_ACCESS", access=0), 0)

    def test_no_path_causes_a_bad_key(self) -> None:
        self.expect(BASE, self.failing("REM_ACCESS", access=0, path_mtu=1), 1,
                    "worse None: error bad-rkey is new", "changed .*path MTU", "changed .*access")
        self.assertEqual(self.causes, ["qp_access_flags"])

    def test_another_error_of_one_rule(self) -> None:
        self.expect(self.failing("GENERAL"), self.failing("BAD_RESP"), 1, "worse .*is new", "better .*is gone")


class Limits(Diff):
    def test_control(self) -> None:
        self.expect(BASE, stream(*CONTROL), 0)
        self.assertRegex(self.notes, "full and AFTER with control.* latencies and sizes cannot be compared")
        self.expect(stream(*CONTROL), stream(*CONTROL, gap=2 * MS), 1, "worse .*message rate 1 k/s -> 500/s")

    def test_lost_events_are_no_lower_rate(self) -> None:
        run = Run()
        a, _ = run.pair()
        run.writes(a)
        a("gap", duration_ns=70 * MS, count=140, data_only=True, elapsed_ns=run.now + 9500 * US)
        self.expect(BASE, run.write(keep=lambda line: not 10 <= line.get("wr_id", 0) < 80), 0)
        self.assertIn("AFTER is incomplete", self.notes)

    def test_damage(self) -> None:
        cut = stream()
        largest = max((name for name in glob.glob(cut + "/**", recursive=True)
                       if os.path.isfile(name) and "metadata" not in name), key=os.path.getsize)
        os.truncate(largest, os.path.getsize(largest) * 3 // 4)
        done = ibvtrace("diff", "--check", BASE, cut)
        self.assertEqual(done.returncode, 3, done.stdout)
        self.assertIn("AFTER is incomplete", done.stdout)

    def test_bad_input(self) -> None:
        for words, message in (([BASE], "name two runs"), ([BASE] * 3, "name two runs"),
                               ([BASE, "nowhere"], "nowhere"), (["nowhere", BASE], "nowhere")):
            done = ibvtrace("diff", "--check", *words)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(message, done.stderr)


class Unrelated(unittest.TestCase):
    def runs(self, *traces: str) -> int:
        result = json.loads(ibvtrace("report", "--json", *traces).stdout)
        warnings = re.findall("Warning: .* unrelated runs.* ibvtrace diff.", ibvtrace("report", *traces).stdout)
        self.assertEqual(result["notes"], warnings)
        self.assertEqual(len(warnings), result["runs"] > 1)
        return int(result["runs"])

    def test_two_runs(self) -> None:
        self.assertEqual(self.runs(BASE, stream()), 2)
        self.assertEqual(self.runs(job([MS] * 3), job([MS] * 3, host="b")), 2)

    def test_two_runs_as_one_side_of_diff(self) -> None:
        os.mkdir("both")
        for folder in stream(), stream():
            os.rename(folder, "both/" + folder)
        self.assertIn("AFTER holds 2 unrelated runs", ibvtrace("diff", BASE, "both").stdout)

    def test_client_and_server(self) -> None:
        run = Run()
        a, b = run.pair()
        run.writes(a)
        self.assertEqual(self.runs(*(run.write(keep=lambda line, pid=end.pid: line["pid"] == pid)  # type: ignore[misc]
                                     for end in (a, b))), 1)

    def test_programs_in_turn(self) -> None:
        for commands in 1, 2:
            run = Run()
            for turn in 1, 2:
                for end in run.pair():
                    run.sample("process_end", process=end.pid)
                if turn > 2 - commands:
                    run.sample("command_end")
                run.wait(SECOND)
            self.assertEqual(self.runs(run.write()), commands)


if __name__ == "__main__":
    unittest.main()
