"""Sums up one function of a report, for FileCheck: its live clones, then its notes."""

import json
import sys
from pathlib import Path

for function in json.loads(Path(sys.argv[1]).read_bytes())["functions"]:
    if sys.argv[2] in (function["name"], function["symbol"]) and not function.get("loop"):
        cases = [case for case in function["clones"] if "withdrawn_at_ms" not in case]
        live = {case["dispatch"]: case for case in cases}.values()
        totals = (f"{sum(clone[field] for clone in live)} {field}" for field in ("hits", "misses", "fusions"))
        print(f"{len(live)} live, {len(cases)} cases,", ", ".join(totals))
        print(*function.get("notes", []), sep="\n")
