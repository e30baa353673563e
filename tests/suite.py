"""The parts of lit's configuration that its worker processes have to import."""

import re
from pathlib import Path
from typing import Any

END_TO_END = "end-to-end"


def parallelism_group(test: Any) -> str | None:
    """Tests that run the JIT go one at a time: their programs have to outlast its compiles."""
    source = Path(test.getSourcePath()).read_text(errors="replace")
    return END_TO_END if re.search(r"%(same|lib|autojit run)\b|LD_PRELOAD|differential", source) else None
