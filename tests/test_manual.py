import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(("page", "name"), [("tracking.md", "contour"), ("appearance-model.md", "aligned")])
def test_the_python_examples_run(page, name):
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec(example, names)
    assert names[name].shape[-1] == 2
