#!/bin/bash
# Injected failures are exact and repeatable, and need the profiler.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

failures() { grep -v '^done' out | paste -sd ,; }

expect_status 0 profile-survivor 20
untouched=$(cat out)

# EIO is 5, ENOMEM 12, EINVAL 22; RETRY_EXC_ERR is 12 and GENERAL_ERR 21.
profile --inject ibv_post_send:3=ENOMEM,post_send:4 --inject post_recv:7=22 --inject poll_cq:19 \
	--inject completion:30=IBV_WC_RETRY_EXC_ERR,completion:40 -- profile-survivor 20
expect_eq failures \
	"3 post_send 12,3 post_send 5,7 post_recv 22,10 poll_cq -6,15 completion 12,20 completion 21" \
	"$(failures)"
expect_json p.json '.total | [.injected, (.calls.ibv_post_send | .count, .failed)]' '[6,22,2]'
expect_counts p.json stages post_to_completion=20

profile --inject wr_complete:5=enomem,start_poll:13,completion:18=rem_access_err -- profile-survivor 20 wr
expect_eq failures "5 wr_complete 12,7 start_poll 5,9 completion 10" "$(failures)"
expect_counts p.json calls ibv_wr_complete=21 ibv_wr_abort=0

profile --inject alloc_pd:2=ENOMEM,dealloc_pd:1=EBUSY,create_comp_channel:1=EMFILE \
	--inject destroy_comp_channel:1 -- profile-survivor 1
expect_eq failures "0 alloc_pd 12,0 dealloc_pd 16,0 create_comp_channel 24,0 destroy_comp_channel 5" \
	"$(failures)"
expect_status 1 ibvtrace profile --inject open_device:1=EACCES -- profile-survivor 1
expect_match err 'Permission denied'
expect_match out '^Injected failures: 1$'

# Each process counts for itself, from its fork.
expect_status 1 ibvtrace profile --json -o p.json --inject post_send:18 -- profile-mock-lives forks
expect_json p.json '[.processes[] | [.calls.ibv_post_send.count, .injected]]' '[[10,0],[18,1]]'

profile --inject post_send:21 -- profile-survivor 20
expect_match err '^ibvtrace: nothing was injected'

for bad in post_send post_send:0 post_send:x ibv_nothing:1 wr_send:1 close_device:1 post_send:1=EWHAT \
	post_send:1=0 completion:1=SUCCESS completion:1=ENOMEM ""; do
	expect_status 2 ibvtrace profile --inject "$bad" -- touch ran
	expect_match err "^ibvtrace: --inject $bad"
done
[ ! -e ran ] || fail "the command ran in spite of a bad option"

# The seeds are ones that spare the set-up, which the program does not try again.
random() {
	expect_status 0 env LD_PRELOAD="$IBPROF" IBPROF_MODE=USE_IBV=2 IBPROF_ERR_PERCENT="$1" \
		IBPROF_ERR_SEED="$2" profile-survivor 4000
}
random 5 2
first=$(failures)
sends=$(grep -c post_send out)
((sends > 160 && sends < 260)) || fail "$sends of some 4200 sends failed, which is not 5%"
expect_match err "^ibv_post_send +: +$((4000 + sends)) .* $sends\$"
expect_eq "the program's own rand()" "$untouched" "$(tail -n 1 out)"
random 5 2
expect_eq "the same seed" "$first" "$(failures)"
random 5 3
[ "$first" != "$(failures)" ] || fail "another seed gave the same failures"
random 0 2
expect_eq "0%" "$untouched" "$(cat out)"

export IBPROF_ERR_PERCENT=100
expect_status 0 env LD_PRELOAD="$IBPROF" profile-survivor 20
expect_eq "without USE_IBV=2" "$untouched" "$(cat out)"
expect_status 1 env LD_PRELOAD="$IBPROF" IBPROF_MODE=USE_IBV=2 profile-survivor 20

# Neither the loader nor the stage library can be talked into it.
export IBPROF_MODE=USE_IBV=2 IBVTRACE_INJECT=post_send:1,alloc_pd:1 IBVTRACE_PROFILE=$TMP/p.json
expect_status 0 env LD_PRELOAD="$LOADER:$BUILD/lib/libibvtrace-stage.so" profile-survivor 20
expect_eq "only traced" "$untouched" "$(cat out err)"
