# shellcheck shell=bash
# A small send to a program that polls makes no system call.
source "$(dirname "$0")/../lib.sh"
need strace

# What remains is starting up, and a wake-up whenever the program has been off the CPU.
sends=500000
strace -o calls ibvtrace run --shm -- shm_send_loop $sends
(($(wc -l <calls) < sends / 100)) || fail "$(wc -l <calls) system calls: $(tail calls)"
