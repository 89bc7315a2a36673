#!/bin/bash
# Bad arguments are refused by name, before anything is made or run.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

refused() {
	expect_status "$1" ibvtrace record "${@:3}"
	expect_match err "$2"
	[[ ! -e ran && ! -e trace ]] || fail "record ${*:3} left something behind"
}

refused 2 'say what to record' -o trace
refused 2 'stall needs --ring' -o trace --stall 1 -- true
refused 2 'only one of a command' --all -- touch ran
refused 2 'only one of a command' --all --pid 1
refused 2 'unknown option --frob' --frob -- touch ran
refused 2 'unknown option -x$' --shm -xq -- touch ran
refused 2 'unknown option -x$' --detail=full -xq -- touch ran
refused 2 '--shm takes no value' --shm=1 -- touch ran
refused 2 'needs a value' --ring
refused 2 "'most' is not control, full or packed" --detail most -- touch ran
refused 2 '--pid: .*abc' --pid 1,abc
refused 2 '--pid: no process' --pid ''
refused 2 '--duration: ' --all --duration -1
refused 2 '--duration: the least' --all --duration 0
refused 2 '--ring: .*lots' --ring lots -- touch ran
refused 2 '--ring: .*more than 0' --ring 0 -- touch ran
refused 2 '--counters: the least is 10 ms' --counters 1ms -- touch ran
refused 2 '--read-every: the least is 1 ms' --read-every 0 -- touch ran
refused 2 '--read-every is 1 second at most' --read-every 2 -- touch ran
refused 2 '--read-every cannot be combined' --read-every 0.1 --ring 8M -- touch ran
refused 2 '--routes needs --counters' --routes -- touch ran
refused 2 '--max-snapshots needs --ring' --max-snapshots 2 -- touch ran
refused 2 '--shm needs a command' --shm --all
refused 2 'only one of -o and --url' -o trace --url net://127.0.0.1 -- touch ran
refused 2 'not of the form net://' --url 127.0.0.1 -- touch ran
refused 2 'not from 1 to 65535' --url net://127.0.0.1:70000 -- touch ran
refused 125 'there is no process 4194304' -o trace --pid 4194304
refused 125 '1 KiB is too little .* give ' -o trace --ring 1k -- touch ran
refused 125 '/dev/shm has room for' -o trace --buffers 100000G -- touch ran
refused 125 '/dev/shm has room for' -o trace --buffers 8000000000G -- touch ran

mkdir earlier
echo precious >earlier/file
refused 125 'earlier is not empty' -o earlier -- touch ran
refused 125 'earlier/file: Not a directory' -o earlier/file -- touch ran
refused 127 'cannot run no-such-program: No such file' -o trace -- no-such-program
refused 127 'cannot run : No such file' -o trace -- ''
refused 126 'cannot run earlier/file: Permission denied' -o trace -- earlier/file
refused 126 'cannot run ./earlier: Permission denied' -o trace -- ./earlier
echo 'touch ran' >earlier/tool
PATH=$PATH:earlier refused 126 'cannot run tool: Permission denied' -o trace -- tool
expect_eq "the earlier file" precious "$(cat earlier/file)"

expect_status 0 ibvtrace record --help
expect_match out '^Usage: ibvtrace record'
