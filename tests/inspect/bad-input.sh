#!/bin/bash
# A file that an earlier version saved still opens, and anything else gets a clear error.
source "$(dirname "$0")/../lib.sh"

sample=$TESTS/samples/inspection-1.json
ibvtrace inspect --json "$sample" >sample.json
expect_json sample.json '.findings[0] | [.rule, .culprit.rank]' '["hang",2]'
expect_json sample.json '[(.processes | length), (.qps | length), (.qps | all(.peer))]' '[4,8,true]'

# refused EXTENDED_REGEX OPERAND...
refused() {
	expect_status 2 ibvtrace inspect "${@:2}"
	expect_match err "$1"
}
# changed JQ_FILTER EXTENDED_REGEX
changed() {
	jq "$1" "$sample" >changed.json
	refused "$2" changed.json
}

: >empty
head -c 900 "$sample" >short
refused 'empty is empty' empty
refused 'short is damaged' short
refused "sample.json is not from 'ibvtrace inspect --save'" sample.json
refused 'cannot read absent: No such file' absent
refused 'is a folder' .
changed '.ibvtrace_inspection = 2' 'format 2, and needs a newer ibvtrace'
changed '.processes[0].qps[0].device = 9' 'damaged: a process lacks'
changed '.processes[0].qps[0].state.qp_state = 999' 'damaged: "qp_state" has a bad value'
changed 'del(.processes[1].threads)' 'damaged: the list "threads" is missing'
refused 'name processes or saved files'
refused 'give only one of' $$ empty
refused 'give only one of' --all $$
refused 'cannot .*absent/file' --save absent/file "$sample"
true &
wait $!
refused "there is no process $!" $!

jq '.processes[] |= (.name = "a\u001b[2Jb" | .host = .name | .threads[0].now.waits_in = .name)' "$sample" >odd.json
ibvtrace inspect odd.json >screen
! grep -q $'\e' screen || fail "a control character reaches the terminal"

mkdir folder
ibvtrace inspect --save folder $$ >screen
expect_match screen '^1 process with 0 QPs'
ibvtrace inspect --json "folder/$(uname -n).json" >own.json
expect_json own.json '.processes[0].pid' $$
