# shellcheck shell=bash
# The rank that hung and the rank that died are named on kernel rxe.
source "$(dirname "$0")/../../lib.sh"
need jq

ibvtrace report --json "$OUT/trace" >report.json || [ $? = 3 ]
expect_json report.json '[.findings[] | select(.severity == "error") | [.rule, .culprit.rank]] | sort' \
	'[["hang",1],["rank-died",2]]'
