#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The rules about rdma_cm and blocked calls, on made-up traces of what no device here does."""
import unittest
from errno import EADDRINUSE, ECONNREFUSED, ENODEV, ETIMEDOUT
from typing import Any

from story import MS, SECOND, End, Story

CLIENT, SERVER = "192.0.2.1", "192.0.2.2"


class Id:
    """Each event carries all that is known of the ID."""

    def __init__(self, end: End, serial: int, **fields: Any) -> None:
        self.end = end
        self.fields = {"cm_id": serial, "port_space": "RDMA_PS_TCP", "node_guid": end.pid, **fields}

    def __call__(self, name: str, /, call: dict[str, Any] | None = None, **changes: Any) -> None:
        self.fields.update(changes)
        self.end(name, provider="rdmacm", dev="", **self.fields, **call or {})

    def reads(self, event: str, state: str = "FAILED", status: int = 0) -> None:
        self("cm_event", event_type="RDMA_CM_EVENT_" + event, state=state, status=status, events=1)


class Connections(Story):
    transport = "IBV_TRANSPORT_IB"

    def setUp(self) -> None:
        super().setUp()
        self.a = End(self, "a", 71, 1, node_guid=71, transport=self.transport)
        self.b = End(self, "a", 90, 2, node_guid=90, transport=self.transport)
        self.serial = 0

    def new(self, end: End, **fields: Any) -> Id:
        self.serial += 1
        return Id(end, self.serial, **fields)

    def dial(self, address: str = SERVER, port: int = 7471, **fields: Any) -> Id:
        client = self.new(self.a, local_addr=CLIENT, local_port=40000 + self.serial,
                          remote_addr=address, remote_port=port)
        client("cm_connect", state="CONNECTING", **fields)
        return client

    def listen(self, port: int = 7471, address: str = SERVER, **fields: Any) -> Id:
        listener = self.new(self.b, local_addr=address, local_port=port, **fields)
        listener("cm_listen", {"backlog": 4}, state="LISTENING")
        return listener

    def request(self, client: Id) -> Id:
        server = self.new(self.b, listener=99, local_addr=SERVER, local_port=7471,
                          remote_addr=CLIENT, remote_port=client.fields["local_port"])
        server.reads("CONNECT_REQUEST", "REQUESTED")
        return server


class InfiniBand(Connections):
    def test_listener_that_is_nearly_right(self) -> None:
        cases: list[tuple[dict[str, Any], str]] = [
            ({"port": 7417}, "had a listener at 192.0.2.2:7417"),
            ({"port_space": "RDMA_PS_UDP"}, "in RDMA_PS_UDP, but the client is in RDMA_PS_TCP")]
        for listener, text in cases:
            self.setUp()
            self.listen(**listener)
            self.dial().reads("REJECTED", status=8)
            self.expect(rf"error cm-rejected: .*192.0.2.2:7471: .*nobody listens there \(8\).*{text}")

    def test_full_backlog(self) -> None:
        self.listen()
        self.dial().reads("REJECTED", status=28)
        self.expect("error cm-rejected: .*never read this request.*backlog, which is 4,")

    def test_retries_and_other_servers(self) -> None:
        for _ in range(3):
            self.dial().reads("REJECTED", status=8)
        self.expect("error cm-rejected: .*3 times")
        self.dial("192.0.2.3").reads("CONNECT_RESPONSE", "CONNECTED")
        self.expect("warning cm-rejected: .*connected to 192.0.2.3:7471")
        self.dial().reads("CONNECT_RESPONSE", "CONNECTED")
        self.expect("info cm-rejected: .*connected to 192.0.2.2:7471")

    def test_peers_that_call_each_other_at_once(self) -> None:
        self.dial().reads("REJECTED", status=28)
        self.new(self.a, listener=9, remote_addr=SERVER).reads("ESTABLISHED", "CONNECTED")
        self.expect("info cm-rejected: .*did accept a connection from 192.0.2.2")

    def test_many_ranks_call_each_other_at_once(self) -> None:
        for rank in range(3):
            self.a = End(self, "a", 100 + rank, 10 + rank, node_guid=100 + rank)
            self.lines[-7]["rank"] = rank
            self.a.create(17)
            self.dial(port=9998 + rank, qp_num=17).reads("REJECTED", status=28)
            self.new(self.a, listener=9, remote_addr=SERVER).reads("ESTABLISHED", "CONNECTED")
        self.expect("info cm-rejected: .*the same finding in 2 more processes")

    def test_other_reasons(self) -> None:
        for status, text in (26, r"path's MTU \(26\)"), (2**31 - 1, "unknown"), (-2**31, ""):
            self.setUp()
            self.dial("2001:db8::2").reads("REJECTED", status=status)
            self.expect(rf"error cm-rejected: rdma_connect to \[2001:db8::2\]:7471: .*{text}")

    def test_timeout(self) -> None:
        client = self.dial()
        self.wait(70 * SECOND)
        client.reads("UNREACHABLE", status=-ETIMEDOUT)
        self.expect("error cm-unreachable: rdma_connect to 192.0.2.2:7471: .*No answer came in")

    def test_server_that_sits_on_a_request(self) -> None:
        self.request(self.dial())
        self.expect()
        self.wait(6 * SECOND)
        self.a("process_exit", dev="")
        self.expect("error cm-unreachable: .*no answer after 6.*neither accepted nor rejected")
        self.blames(90)

    def test_unresolved(self) -> None:
        self.new(self.a, remote_addr=SERVER, remote_port=1).reads("ADDR_ERROR", status=-ETIMEDOUT)
        self.new(self.a, remote_addr=SERVER, remote_port=2).reads("ROUTE_ERROR", status=-ETIMEDOUT)
        self.expect("error cm-unresolved: rdma_resolve_addr for 192.0.2.2:1: .*nobody answered",
                    "error cm-unresolved: rdma_resolve_route for 192.0.2.2:2: .*subnet manager")

    def test_bind(self) -> None:
        self.new(self.b, local_addr=SERVER)("cm_bind_addr", {"ret": ENODEV})
        self.expect()
        self.new(self.b, local_addr=SERVER, local_port=7)("cm_bind_addr", {"ret": EADDRINUSE})
        self.expect("error cm-call-failed: rdma_bind_addr for 192.0.2.2:7: Address already in use")
        self.listen()
        self.expect("info cm-call-failed")


class Iwarp(Connections):
    transport = "IBV_TRANSPORT_IWARP"

    def test_qps_are_joined_by_their_addresses(self) -> None:
        self.a.create(17)
        self.b.create(18)
        client = self.dial(qp_num=17)
        self.request(client)("cm_accept", state="ACCEPTING", qp_num=18)
        client.reads("ESTABLISHED", "CONNECTED")
        self.a.send(1, "RDMA_WRITE", rkey=0x777)
        self.a.fail(1, "REM_ACCESS")
        qps = self.expect("error bad-rkey.*0x777 is not the key of any MR that the peer")["qps"]
        self.assertEqual([(qp["peer"]["qp_num"], qp["remote_address"]) for qp in qps],
                         [(18, "192.0.2.2:7471"), (17, "192.0.2.1:40000")])

    def test_refused(self) -> None:
        self.dial().reads("REJECTED", status=-ECONNREFUSED)
        self.expect("error cm-rejected: .*Connection refused.*nobody listens, or that the server refused")


class Blocked(Story):
    def setUp(self) -> None:
        super().setUp()
        self.a = End(self, "a", 71, 1)

    def pending(self, function: str, waited_ns: int, **fields: Any) -> None:
        self.a("call_pending", serial=1, tid=72, function=function, waited_ns=waited_ns, **fields)

    def test_slow_call_until_it_returns(self) -> None:
        self.pending("ibv_reg_mr", 300 * MS)
        self.expect("info blocked-call: ibv_reg_mr")
        self.pending("ibv_reg_mr", 3 * SECOND)
        self.expect("warning blocked-call: ibv_reg_mr: had not returned after 3.*Thread 72")
        self.a("call_resumed", serial=1)
        self.expect()

    def test_too_many_acknowledgements(self) -> None:
        self.pending("ibv_destroy_cq", SECOND, cq=1, unacked_cq_events=-2)
        self.expect("error blocked-call: .*CQ 1.* given 2 completion events more")
        self.blames(71)

    def test_sleep_is_no_fault(self) -> None:
        self.pending("rdma_get_cm_event", 60 * SECOND, sleeps=1)
        self.expect()

    def test_return_that_is_missing_from_the_trace(self) -> None:
        self.pending("ibv_destroy_qp", SECOND, qp_num=17, unacked_async_events=1)
        self.wait(60 * SECOND)
        self.a("process_exit", dev="")
        self.expect()


if __name__ == "__main__":
    unittest.main()
