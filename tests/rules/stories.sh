# shellcheck shell=bash
# Runs stories.py, and checks that every rule has a test and a section in the manual.
source "$(dirname "$0")/../lib.sh"
need python3

python3 -B "$TESTS/rules/stories.py"
python3 -B "$TESTS/rules/cm_stories.py"
python3 -B "$TESTS/rules/direct_stories.py"
python3 -B "$TESTS/rules/adapter_stories.py"
python3 -B "$TESTS/rules/cause_stories.py"

sed -nE 's/^\t\.name = "([a-z-]+)",$/\1/p' "$SOURCE"/analyze/rules/checks/*.c | sort >rules
sed -nE 's/^## ([a-z-]+)$/\1/p' "$SOURCE/docs/man/ibvtrace-rules.7.md" | sort >sections
diff rules sections || fail "the rules and the manual's sections differ"
while read -r rule; do
	grep -qE "(error |warning |info |: \(\")${rule}[ :\"]" "$TESTS"/rules/*.py "$TESTS/complete/stories.py" ||
		grep -qE "= (error|warning|info) $rule$" "$TESTS"/cases/reports/*.ini ||
		fail "no test expects $rule"
done <rules
