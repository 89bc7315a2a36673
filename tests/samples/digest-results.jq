# What a report must give alike from the sample digests and from the traces that they were made of.
{
	events,
	complete,
	finding: (.findings[0] | if . then [.rule, .culprit] else . end),
	leaks: [.findings[] | select(.rule == "leak") | .summary],
	bottlenecks: [.bottlenecks[] | [.kind, .pid]],
	totals: (.totals | {processes, qps, sends, recvs, registration, latency: .latency_ns.count}),
	opcodes: [.opcodes[] | [.opcode, .completed, .bytes, .size_bytes.max, .latency_ns.p50, .latency_ns.max]],
	calls: ([.calls[] | [.name, .count, .total_ns]] | sort),
	slowest: [.slowest[:3][] | .latency_ns],
	plotted: (.series.sends | add)
}
