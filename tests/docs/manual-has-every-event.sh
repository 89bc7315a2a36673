#!/bin/bash
# ibvtrace-events(7) names every event and field, and no event that does not exist. Nothing that
# released-events.txt lists has gone or changed its type.
source "$(dirname "$0")/../lib.sh"
page=$SOURCE/docs/man/ibvtrace-events.7.md
list-events >events

section() { awk -v name="$1" '/^#/ { on = $0 ~ "^##? (.*, )?" name "(,|$)" } on' "$page"; }
while read -r event fields; do
	section "$event" >text
	[ -s text ] || fail "the manual has no section for $event"
	section "COMMON FIELDS" >>text
	for field in $fields; do
		grep -qF "\`${field%:*}\`" text || fail "the manual's $event lacks ${field%:*}"
	done
done <events

for event in $(sed -n 's/^## //p' "$page" | tr -d ,); do
	expect_match events "^$event "
done

each_field() { awk '{ for (i = 2; i <= NF; i++) print $1, $i }' "$1" | sort; }
expect_eq "released fields that are gone" "" \
	"$(comm -23 <(each_field "$TESTS/docs/released-events.txt") <(each_field events))"
