"""One module or folder for each model type, named as its spec's `type` is.

Each has two functions, and knows nothing of jobs:

    resolve(spec, inputs, callbacks) -> Resolved    reads the data, and settles every default
    fit(config, data, callbacks) -> Draft           makes the model
"""

import keyword
from importlib import import_module
from typing import Any, Protocol, cast

from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft, Finished
from workers.training.inputs import Inputs
from workers.training.resolved import Resolved


class ModelType(Protocol):
    def resolve(self, spec: Any, inputs: Inputs, callbacks: Callbacks) -> Resolved[Any, Any]: ...

    def fit(self, config: Any, data: Any, callbacks: Callbacks) -> Draft | Finished: ...


def model_type(name: str) -> ModelType:
    """Find a type's module. That of a keyword, such as `import`, ends in an underscore."""
    return cast(ModelType, import_module(f"{__name__}.{name}{'_' if keyword.iskeyword(name) else ''}"))
