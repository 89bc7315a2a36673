# shellcheck shell=bash
# Where `digest` writes, how a launcher's ranks divide the traces, and what a failure leaves.
source "$(dirname "$0")/../lib.sh"
need jq

# Three recordings of the host node1 stand for ranks.
mkdir job
for sample in 0:format-2-packed 1:format-1-full 2:format-1-tallies; do
	mkdir "job/rank-${sample%:*}"
	tar --no-same-owner -xf "$TESTS/samples/${sample#*:}.tar.gz" -C "job/rank-${sample%:*}"
done
trace=job/rank-0

# expect_files FOLDER NAMES
expect_files() { expect_eq "the files in $1" "$2" "$(find "$1" -type f -printf '%f\n' | sort | xargs)"; }

# as_rank RANK RANKS RANKS_ON_THIS_HOST COMMAND...
as_rank() {
	OMPI_COMM_WORLD_RANK=$1 OMPI_COMM_WORLD_SIZE=$2 OMPI_COMM_WORLD_LOCAL_RANK=$(($1 % $3)) \
		OMPI_COMM_WORLD_LOCAL_SIZE=$3 "${@:4}"
}

echo "a file, a pipe and a folder"
echo old >one
expect_status 0 ibvtrace digest -o one $trace
expect_eq "its mode" 600 "$(stat -c %a one)"
ibvtrace digest -o - $trace | cmp - one
expect_status 1 ibvtrace report --check --json one
expect_json out '[.findings[0].rule, .digests.count, .digests.thinned]' '["bad-rkey",1,0]'
expect_status 0 ibvtrace digest -o new/all/ job
expect_files new/all 'rank-0.digest rank-1.digest rank-2.digest'
expect_status 0 ibvtrace digest -o host/ $trace/packed
expect_match <(ls host) '^node1-[0-9a-f]{8}\.digest$'

echo "a failure leaves what was there"
mkdir empty kept
cp one kept/one
# refused MESSAGE ARGUMENT...
refused() {
	expect_status 2 ibvtrace digest "${@:2}"
	expect_match err "$1"
	cmp one kept/one
	expect_files kept one
}
refused 'give -o PATH' job
refused 'cannot read nothing: No such file' -o kept/one nothing
refused 'empty is not a trace' -o kept/one empty
refused 'one is a digest already' -o kept/one one
refused 'cannot write kept/no/one: No such file' -o kept/no/one $trace
refused 'cannot make the folder kept/one/' -o kept/one/ $trace
refused 'No space left on device' -o /dev/full $trace
(
	trap '' XFSZ
	ulimit -f 1
	refused 'File too large' -o kept/one $trace
)

echo "fewer ranks than folders, and more"
expect_status 0 as_rank 0 2 2 ibvtrace digest -o even job
expect_files even 'rank-0.digest rank-2.digest'
expect_status 0 as_rank 3 4 4 ibvtrace digest -o spare job
expect_files spare ''
expect_status 2 as_rank 0 2 2 ibvtrace digest -o - job
expect_match err 'under a launcher, -o names a folder'

echo "a host with no trace is an error only if it is the only host"
expect_status 0 as_rank 1 2 1 ibvtrace digest -o none nothing
expect_match err "^ibvtrace: $(hostname) has no nothing"
expect_status 2 as_rank 1 2 2 ibvtrace digest -o none nothing

echo "one rank reduces a whole host's trace, and the others leave it"
expect_status 0 flock "$(echo host/*).lock" sh -c "rm host/*.digest && ibvtrace digest -o host $trace/packed"
expect_match <(ls host) '\.lock$'
expect_status 0 as_rank 1 2 2 ibvtrace digest -o host $trace/packed
expect_match <(echo host/*) '^host/node1-[0-9a-f]{8}\.digest$'

echo "a rank with no events has no digest, and one that cannot be read has one that says so"
mkdir job/rank-3
expect_status 0 ibvtrace digest -o three/ job
expect_match err 'rank-3 on .* holds no verbs event'
expect_files three 'rank-0.digest rank-1.digest rank-2.digest'
find job/rank-1 -name metadata -exec truncate -s 0 {} +
expect_status 0 as_rank 1 4 4 ibvtrace digest -o three job
expect_status 3 ibvtrace digest -o three job
expect_status 3 ibvtrace report --json three
expect_json out .complete false
expect_match err 'when three/rank-1.digest was made, .*metadata is empty'
