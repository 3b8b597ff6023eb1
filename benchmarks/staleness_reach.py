"""Counts how many skills' snapshots an edit of one skill makes stale.

    python benchmarks/staleness_reach.py TOOLKIT

It counts the inputs that the text gives. A skill that a run really loads is an input of that snapshot too.
"""

import statistics
import sys
from pathlib import Path

from harness.toolkit.discovery import load_toolkit
from harness.verify.assessor import Assessor

assessor = Assessor(load_toolkit(Path(sys.argv[1])))
skills = assessor.toolkit.skills
inputs = [assessor.fingerprints.of(assessor.book.cases_of(skill)[0], "model") for skill in skills]
reach = [sum(skill.path in one for one in inputs) for skill in skills]
print(f"An edit of one of {len(skills)} skills makes stale: median {statistics.median(reach):g}, most {max(reach)}")
