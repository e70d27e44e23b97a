"""One file per kind of job. This one says which runs for each spec type."""

from collections.abc import Callable
from functools import partial
from typing import Any

from workers.context import Job
from workers.drafts import Draft
from workers.jobs import classifying, counting, importing, translating, word_vectors
from workers.objectives.cbow import Cbow
from workers.objectives.collobert_weston import CollobertWeston
from workers.objectives.skipgram import SkipGram

MAKERS: dict[str, Callable[[Job, Any], Draft]] = {
    "skipgram": partial(word_vectors.run, objective_type=SkipGram),
    "cbow": partial(word_vectors.run, objective_type=Cbow),
    "cw": partial(word_vectors.run, objective_type=CollobertWeston),
    "count": counting.run,
    "classifier": classifying.run,
    "bilingual": translating.run_bilingual,
    "align": translating.run_align,
    "import": importing.run,
}
