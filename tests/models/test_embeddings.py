"""Trained weights have outliers, which random ones lack. Float16 must cope with them."""

import numpy as np
from nets import reference

import tenon

LENGTHS = (128, 97, 64, 33, 17, 9, 4, 3)
FIRST, SEPARATOR, WORDS = 101, 102, range(1996, 30000)  # In BERT's vocabulary.


def padded_sentences():
    mask = np.arange(max(LENGTHS)) < np.array(LENGTHS)[:, None]
    ids = np.random.default_rng(0).choice(WORDS, mask.shape)
    ids[:, 0], ids[range(len(LENGTHS)), np.array(LENGTHS) - 1] = FIRST, SEPARATOR
    zeros = np.zeros_like(ids)
    return {"input_ids": ids * mask, "attention_mask": zeros + mask, "token_type_ids": zeros}


def embeddings(results, mask):
    """The mean of each sentence's tokens, with length 1."""
    sums = (results["last_hidden_state"] * mask[..., None]).sum(1, dtype=np.float64)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def test_minilm_gives_the_same_sentence_embeddings(model_file, device, record_property):
    model, feeds = model_file("minilm", "published", must_be_trained=True), padded_sentences()
    want = embeddings(reference(model, feeds), feeds["attention_mask"])
    shapes = {name: array.shape for name, array in feeds.items()}
    with tenon.build(model, device=device, precision="fp16", shapes=shapes) as engine:
        got = embeddings(engine.run(feeds), feeds["attention_mask"])
    least = (got * want).sum(1).min()
    assert least > 0.999
    record_property("measured", f"{model.stem:36} least cosine: {least:.7f}")
