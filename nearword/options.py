"""The values that some options may have. The SDK's signatures and the checks of requests share them."""

from typing import Literal

Method = Literal["3cosadd", "3cosmul", "add", "mul"]
Pooling = Literal["sif", "mean"]
ExportFormat = Literal["archive", "word2vec-text", "word2vec-binary", "glove", "npz", "projector", "neighbors"]
Spaces = Literal["refuse", "underscore"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
SearchMode = Literal["hybrid", "vectors", "words"]
