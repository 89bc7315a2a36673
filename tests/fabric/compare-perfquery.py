"""compare-perfquery.py PERFQUERY_OUTPUT OUR_JSON COUNT: both hold the same COUNT counters."""

import json
import re
import sys

text = open(sys.argv[1]).read()
ours = json.load(open(sys.argv[2]))["ports"][0]["counters"]
count = int(sys.argv[3])

theirs = {name: int(value) for name, value in re.findall(r"^(\w+):\.+(\d+)\n", text, re.M)}
del theirs["PortSelect"]
# perfquery cuts its output at 1,536 bytes, even within a number, and so may lose the last few.
if len(text.partition("\n")[2]) >= 1535:
    theirs.popitem()
    assert len(theirs) >= count - 5, theirs
    assert list(ours)[: len(theirs)] == list(theirs), ours
    theirs = ours | theirs
assert len(ours) == count, ours
assert ours == theirs, set(ours.items()) ^ set(theirs.items())
