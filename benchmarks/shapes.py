"""Seeded tables that are ill conditioned in the ways that real ones are."""

import re
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import datasets

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX copy of sentence-transformers/all-MiniLM-L6-v2
_SENTENCES = 5000


def _sentences():
    """From the docstrings of Python's standard library, which every machine has."""
    found = set()
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for docstring in re.findall(r'(?s)"""(.*?)"""', path.read_text("utf-8", "replace")):
            found.update(re.findall(r"[A-Z][\w ,'()-]{30,140}\.", " ".join(docstring.split())))
    chosen = np.random.default_rng(0).permutation(sorted(found))[:_SENTENCES]
    return sorted(map(str, chosen), key=len)  # so that a batch needs little padding


def sentence_embeddings():
    """Mean-pooled and of unit length, as the model's card has them. They are cached."""
    cached = Path(tempfile.gettempdir(), "eigenlens-benchmark-embeddings.npy")
    if cached.exists():
        return np.load(cached)
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    sentences, pooled = _sentences(), []
    for start in range(0, len(sentences), 64):
        encoded = [tokenizer.encode(each).ids for each in sentences[start : start + 64]]
        encoded = [np.trim_zeros(np.array(ids, np.int64), "b") for ids in encoded]  # 0 is padding
        longest = max(map(len, encoded))
        ids = np.stack([np.pad(each, (0, longest - len(each))) for each in encoded])
        mask = np.sign(ids)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        pooled.append(np.einsum("std,st->sd", model.run(None, inputs)[0], mask))
    table = np.concatenate(pooled)
    table = (table / np.linalg.norm(table, axis=1, keepdims=True)).astype(np.float32)
    np.save(cached, table)
    return table


def like_embeddings(n, dtype):
    """As many normal rows as wanted, with the mean and covariance of the real embeddings."""
    real = sentence_embeddings().astype(np.float64)
    mean = real.mean(axis=0)
    factor = np.linalg.qr(real - mean, mode="r") / np.sqrt(len(real) - 1)
    draws = np.random.default_rng(0).standard_normal((n, len(factor)), np.float32)
    return (draws @ factor.astype(np.float32) + mean.astype(np.float32)).astype(dtype)


def spectra(n, dtype):
    """Mixtures of twelve overlapping bands at 400 wavelengths, with little noise."""
    rng = np.random.default_rng(0)
    distances = np.arange(400) - rng.uniform(0, 400, (12, 1))
    bands = np.exp(-0.5 * (distances / 18) ** 2)
    table = rng.gamma(10, 0.014, (n, 12)) @ bands
    table += rng.normal(0.3, 1e-5, table.shape)
    return table.astype(dtype)


def patches(n, side, dtype=np.float64):
    """Squares cut at random from scikit-learn's photograph of a temple, in grey from 0 to 1."""
    grey = datasets.load_sample_image("china.jpg") @ np.array([0.299, 0.587, 0.114]) / 255
    windows = sliding_window_view(grey.astype(dtype), (side, side))
    rng = np.random.default_rng(0)
    rows, columns = (rng.integers(length, size=n) for length in windows.shape[:2])
    return windows[rows, columns].reshape(n, -1)


def digits(n):
    """scikit-learn's handwritten digits, resampled. Some of their pixels never vary."""
    images = datasets.load_digits().data
    return images[np.random.default_rng(0).integers(len(images), size=n)]


def shares(n, p):
    """Rows that sum to one."""
    amounts = np.random.default_rng(0).gamma(np.geomspace(0.3, 6, p), size=(n, p))
    return amounts / amounts.sum(axis=1, keepdims=True)


def dummies(n, columns, levels):
    """Every level of each categorical column, so that each column's dummies sum to one."""
    rng = np.random.default_rng(0)
    codes = [rng.choice(levels, n, p=rng.dirichlet(np.full(levels, 2.0))) for _ in range(columns)]
    return (np.transpose(codes)[:, :, None] == np.arange(levels)).reshape(n, -1).astype(float)


def genotypes(n, p):
    """Counts of an allele in four populations, whose frequencies have drifted a little apart."""
    rng = np.random.default_rng(0)
    rates = np.clip(rng.uniform(0.1, 0.5, p) + rng.normal(0, 0.04, (4, p)), 0, 1)
    return np.concatenate([rng.binomial(2, each, (n // 4, p)).astype(np.int8) for each in rates])
