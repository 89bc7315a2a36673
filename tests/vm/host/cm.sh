# shellcheck shell=bash
# rping's three failures on kernel rxe are explained, and the healthy pair is left alone.
source "$(dirname "$0")/../../lib.sh"
need jq babeltrace2

expect_status 0 ibvtrace report --json "$OUT/trace"
jq -r '.findings[] | select(.severity != "info") | [.severity, .rule, .summary, .evidence[]] | join(" ")' out >found
expect_match found '^error cm-rejected rdma_connect to [0-9.]+:7001: rejected, nobody listens'
expect_match found '^error cm-unresolved rdma_resolve_addr for 198.51.100.1:7002: .*no route'
expect_match found "^error cm-rejected rdma_connect to [0-9.]+:7004: .*refused \(28\).* called rdma_reject"
expect_eq "findings: $(cat found)" 3 "$(wc -l <found)"
expect_json out '[.qps[] | select(.peer).remote_address | select(endswith(":7003"))] | length' 1
expect_eq "a librdmacm that is opened after the tracer was loaded" 1 \
	"$(babeltrace2 "$OUT/trace" | grep -ac ':cm_resolve_addr: .* remote_port = 1,')"
