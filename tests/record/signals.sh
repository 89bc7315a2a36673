#!/bin/bash
# To signals and exit statuses, record is as good as not there.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
need python3
start_daemon

expect_status 42 ibvtrace record -o status -- scripted mlx5_0 exit=42
expect_eq "process_end's status" $((42 << 8)) "$(values process_end status status)"

# The command has the descriptors, the input and the signal state that it would have had.
show='cat; grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'
plain=$(echo input | env --ignore-signal=HUP,CHLD bash -c "$show" 7</dev/null)
recorded=$(echo input | env --ignore-signal=HUP,CHLD ibvtrace record -q -o same -- bash -c "$show" 7</dev/null)
expect_eq "the command's surroundings" "$plain" "$recorded"

ibvtrace record -o closed -- sh -c '[ ! -e /proc/self/fd/2 ] && scripted mlx5_0 send=2' <&- >&- 2>&-
expect_eq "sends with no standard streams" 2 "$(count post_send closed)"

start_recorder -o term -- mock-traffic -n 0 -p 1000 -r ready >sent
wait_for test -e ready
kill -TERM $RECORDER
expect_exit 0 $RECORDER
expect_eq "sends up to SIGTERM" "$(cut -d' ' -f1 sent)" "$(count post_send term)"

# A killed process is on record, though it is not record's child and could write nothing itself.
expect_status 0 ibvtrace record -o killed -- sh -c 'scripted mlx5_0 send=3 raise=9 &
	until grep -q ") Z" /proc/$!/stat 2>/dev/null || [ ! -e /proc/$! ]; do sleep 0.05; done'
expect_eq "the killed process" "$(values post_send pid killed)" "$(values process_end process killed)"

# record dies of the command's signal. Under profile too, one Ctrl-C reaches the command once, even
# if it has left the process group, and a signal to its parent does not come back.
python3 - <<'PYTHON'
import os, pty, subprocess
died = subprocess.run("ibvtrace record -q -o crash -- scripted mlx5_0 raise=11".split())
assert died.returncode == -11, died

counter = """
import os, signal, sys
if sys.argv[1] == "leaves":
    os.setpgid(0, 0)
signals = [signal.SIGINT, signal.SIGUSR2]
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
os.kill(os.getppid(), signal.SIGUSR2)
print("ready", flush=True)
first = signal.sigtimedwait(signals, 60)
raise SystemExit(5 if first and first.si_signo == signal.SIGINT and
                 not signal.sigtimedwait(signals, 0.2) else 9)
"""
for command in "record", "profile":
    for group in "stays", "leaves":
        pid, terminal = pty.fork()
        if not pid:
            os.execvp("ibvtrace", ["ibvtrace", command, "-o", command + group, "python3", "-c",
                                   counter, group])
        seen = b""
        while b"ready" not in seen:
            seen += os.read(terminal, 100)
        os.write(terminal, b"\x03")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5, (command, group)
PYTHON

# When the time is up the recording ends, and the command goes on to its own end.
start_recorder -o timed --duration 0.1 -- sh -c 'until [ -e go ]; do sleep 0.05; done
	scripted mlx5_0 send=5 exit=3'
wait_for grep -q 'no process opened' log
touch go
expect_exit 3 $RECORDER
expect_eq "sends after the time" 0 "$(count post_send timed)"

# Even kill -9 leaves a whole trace and no session.
start_recorder -o orphan -- scripted mlx5_0 send=8 touch=sent8 await=over
wait_for test -e sent8
kill -KILL $RECORDER
expect_exit 137 $RECORDER
wait_for no_session
touch over
expect_eq "sends before the kill" 8 "$(count post_send orphan)"

# If the worker is killed too, nothing is left to end the session, and the user is told how.
start_recorder -o headless --all
kill -KILL "$(pgrep --parent $RECORDER ibvtrace-worker)"
expect_exit 125 $RECORDER
expect_match log "end it with 'lttng destroy $(sessions)'$"
