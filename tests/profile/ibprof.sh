#!/bin/bash
# libibprof's tables, functions and settings.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
need xmllint

preloaded() { expect_status 0 env LD_PRELOAD="$IBPROF" "$@"; }
expect_line() { grep -qxF -- "$2" "$1" || fail "no line '$2' in $1:"$'\n'"$(cat "$1")"; }
expect_xml() { expect_eq "$2" "$3" "$(xmllint --xpath "$2" "$1")"; }
counts_of() { awk -F ' +: +| +' -v name="$1" '$1 == name { print $2 }' "${@:2}" | paste -sd ' '; }

preloaded mock-traffic -n 50 -t 2
expect_eq "standard output" "100 messages" "$(cat out)"
expect_line err 'libibverbs                     :      count    total(ms)      avg(ms)      max(ms)      min(ms)'
expect_match err '^={95}$'
expect_match err '^ibv_post_send {18}: {8}100( +[0-9]+\.[0-9]{4}){4}$'
expect_match err '^command line : mock-traffic -n 50 -t 2$'
expect_match err '^wall time \(%\) {18}: +[0-9]+\.[0-9]{4} %$'
expect_eq "polls, first calls" "200 ibv_get_device_list ibv_free_device_list ibv_open_device" \
	"$(counts_of ibv_poll_cq err) $(grep -om 3 '^ibv_[a-z_]*' err | paste -sd ' ')"

expect_status 0 profile-intervals updates
expect_line err 'ibv_post_send                  :          2     750.0000     375.0000     500.0000     250.0000'
expect_line err '7                              :          4      10.0000       2.5000       4.0000       1.0000'
expect_line err '8                              :          2       0.0000       0.0000       0.0000       0.0000'
expect_line err 'total                          :                 10.0000'
expect_eq "rows" 3 "$(grep -cE '^[^ ]+ +: +[0-9]+ ' err)"

IBPROF_TIME_UNITS=2 IBPROF_WARMUP_NUMBER=2 expect_status 0 profile-intervals updates
expect_line err '7                              :          4    7000.0000    3500.0000    4000.0000    3000.0000'
expect_line err 'Output time unit : microseconds'
IBPROF_TIME_UNITS=0 IBPROF_MODE=use_ibv=2,USE_MXM=1,use_hcol=0,USE_PMIX=3,USE_SHMEM=2 \
	expect_status 0 profile-intervals updates
expect_line err 'libibverbs                     :      count    total(s )      avg(s )      max(s )      min(s )         fail'
expect_line err 'ibv_post_send                  :          2       0.7500       0.3750       0.5000       0.2500            1'

# The warm-up is for each call, not for each thread or outcome.
IBPROF_WARMUP_NUMBER=200 preloaded mock-traffic -n 50 -t 2
expect_match err '^ibv_poll_cq +: +200( +0\.0000){4}$'

IBPROF_MODE=USE_IBV=0 preloaded mock-traffic
expect_eq "output when off" "" "$(cat err)"
IBVTRACE=0 expect_status 0 profile-intervals updates
expect_eq "output when untouched" "" "$(cat err)"

IBPROF_OUTPUT_PREFIX=1 OMPI_COMM_WORLD_RANK=3 expect_status 0 profile-intervals named $'two\nlines' b
expect_eq "lines without the prefix" "" "$(grep -vF "[libibprof:$(uname -n):3] " err || true)"
expect_match err '\] two\\x0alines +: +1 '

# The program changes its folder before it ends.
IBPROF_DUMP_FILE='p-%J-%H-%T-100%%' SLURM_JOBID=42 SLURM_PROCID=5 expect_status 0 profile-intervals updates
expect_eq "standard error" "" "$(cat err)"
expect_eq "counts in the file" 4 "$(counts_of 7 "p-42-$(uname -n)-5-100%")"

IBPROF_DUMP_FILE=each.%T expect_status 0 profile-intervals dumps
expect_eq "counts by process" "3 5,4" "$(for f in each.*; do counts_of repeated "$f"; done | sort | paste -sd ,)"

IBPROF_FORMAT=XML IBPROF_DUMP_FILE=all.xml expect_status 0 profile-intervals dumps
expect_xml all.xml '/root/modules/module[name="user"]/calls/call/count/text()' $'3\n4\n5'

# Dumps that race with four threads lose nothing.
IBPROF_FORMAT=xml IBPROF_DUMP_FILE=threads.xml expect_status 0 profile-intervals threads
expect_xml threads.xml 'sum(//call[name="repeated"]/count)' 80000
expect_xml threads.xml 'sum(//call[name="handed over"]/count)' 1

names=('<a href="x">&amp;'\' ']]><!--' $'\001\t\r\n\177' $'\xff\xc0\xaf\xed\xa0\x80' $'\xef\xbf\xbe\xef\xbf\xbf'
	$'\xf4\x90\x80\x80' '' '%s%n' "$(printf 'é%.0s' {1..200})")
IBPROF_FORMAT=xml IBPROF_OUTPUT_PREFIX=1 expect_status 0 profile-intervals named "${names[@]}"
xmllint --noout err
expect_xml err 'count(//call)' ${#names[@]}
expect_xml err 'string(//call[1]/name)' "${names[0]}"
expect_xml err 'string(/root/banner/module/output_time_unit)' milliseconds

for bad in IBPROF_MODE=USE_IBV=7 IBPROF_MODE=profile IBPROF_MODE=USE_IBV=2,USE_FOO=1 \
	IBPROF_MODE=USE_IBV=3 IBPROF_FORMAT=$'ya\nml' IBPROF_TIME_UNITS=3 IBPROF_WARMUP_NUMBER=-1 \
	IBPROF_ERR_PERCENT=101 IBPROF_ERR_SEED=x IBPROF_OUTPUT_PREFIX=yes IBPROF_DUMP_FILE=x.%Q \
	IBPROF_DUMP_FILE=x% IBPROF_DUMP_FILE=/no/such/folder IBPROF_DUMP_FILE=/dev/full \
	IBVTRACE_INJECT=ibv_post_send; do
	preloaded "$bad" mock-traffic
	expect_eq "$bad: output" "100 messages" "$(cat out)"
	expect_eq "$bad: complaints" 1 "$(grep -c '^libibprof: ' err)"
	expect_match err "^libibprof: .*${bad%%=*}"
	expect_eq "$bad: the table" 100 "$(counts_of ibv_post_send err)"
done

# Under the command, intervals are stages and there is no second table.
PROFILE_CLOSE=1 profile -- profile-intervals dumps
expect_json p.json '[.processes[].stages.repeated.count]' '[8,4]'
expect_eq "standard error" "" "$(cat err)"
PROFILE_CLOSE=1 IBPROF_DUMP_FILE=close.txt expect_status 0 profile-intervals named x
expect_eq "with close() profiled" 1 "$(counts_of x close.txt)"

# Nobody reads standard error any more.
mkfifo pipe
exec 3<>pipe
exec 4>pipe 3<&-
profile-intervals named x 2>&4
