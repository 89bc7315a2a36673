# shellcheck shell=bash
# Sourced first by host scripts that check traces from guest.sh.
source "$(dirname "${BASH_SOURCE[0]}")/../hook/hook.sh"

check_ping_pongs() {
	local api
	for api in post wr; do
		babeltrace2 "$OUT/$api" >events
		expect_eq "$api: sends" 200 "$(grep -c ' ibv_rxe:post_send: ' events)"
		expect_eq "$api: sends of 4096 bytes" 200 \
			"$(grep -c ':post_send: .*"rxe0".* length = 4096,.*"IBV_WR_SEND"' events)"
		expect_eq "$api: completions" 400 "$(grep -c ':completion: .*"IBV_WC_SUCCESS"' events)"
		expect_eq "$api: paths" 2 "$(grep -c ':modify_qp: .* sgid = "::ffff:192.0.2.1".*ROCE_V2.*active_mtu = ( "IBV_MTU_4096"' events)"
	done
}
