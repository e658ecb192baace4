"""LaBSE in PyTorch, for the `encoder` benchmark. It imports nothing of ours, so any Python may run it.

It reads a JSON list of texts, and prints its CPU seconds and their vectors.
"""

import json
import sys
import time

import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer, BertModel

BATCH = 16


@torch.inference_mode()
def encode(texts):
    """Sorted by length, as sentence-transformers does, so that little is padding."""
    order = torch.tensor([len(tokens) for tokens in tokeniser(texts)["input_ids"]]).argsort()
    vectors = torch.empty(len(texts), model.config.hidden_size)
    for batch in order.split(BATCH):
        tokens = tokeniser([texts[n] for n in batch], padding=True, truncation=True, return_tensors="pt")
        first = model(**tokens).last_hidden_state[:, 0]
        vectors[batch] = torch.tanh(first @ dense["linear.weight"].T + dense["linear.bias"])
    return torch.nn.functional.normalize(vectors)


if __name__ == "__main__":
    torch.set_num_threads(1)
    folder, texts = sys.argv[1], json.load(sys.stdin)
    tokeniser, model = AutoTokenizer.from_pretrained(folder), BertModel.from_pretrained(folder).eval()
    dense = load_file(f"{folder}/2_Dense/model.safetensors")
    encode(texts[:BATCH])
    started = time.process_time()
    vectors = encode(texts)
    json.dump([time.process_time() - started, vectors.tolist()], sys.stdout)
