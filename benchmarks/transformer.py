"""A small transformer's text vectors, as a peer."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.harness import CORES
from nearword.arrays import unit_rows

TRANSFORMER = "Xenova/all-MiniLM-L6-v2"


class Transformer:
    """all-MiniLM-L6-v2 as sentence-transformers runs it: 256 tokens, sorted into batches, and their mean."""

    def __init__(self):
        self.tokenizer = Tokenizer.from_file(hf_hub_download(TRANSFORMER, "tokenizer.json"))
        self.tokenizer.enable_truncation(256)
        self.tokenizer.enable_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = CORES
        self.session = onnxruntime.InferenceSession(hf_hub_download(TRANSFORMER, "onnx/model.onnx"), options)

    def embed(self, texts):
        vectors = np.empty((len(texts), 384), np.float32)
        order = np.argsort([len(text) for text in texts])
        for batch in np.array_split(order, -(-len(texts) // 8)):  # larger batches are slower on a CPU
            encoded = self.tokenizer.encode_batch([texts[at] for at in batch])
            ids = np.array([own.ids for own in encoded])
            mask = np.array([own.attention_mask for own in encoded])
            [states] = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
            vectors[batch] = (states * mask[..., None]).sum(axis=1)
        return unit_rows(vectors)
