"""The data in a report, and in the review server's answers."""

import json
import re
from pathlib import Path


def data_of(path):
    """What the report at ``path`` gives its script."""
    block = r'<script type="application/json" id="data">(.*?)</script>'
    return json.loads(re.search(block, Path(path).read_text("utf-8"), re.S)[1])
