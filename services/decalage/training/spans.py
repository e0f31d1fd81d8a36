"""Cuts training spans at random, so that a mark can fall anywhere (Cho et al. 2015)."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from decalage.segmenter.tokens import WordTokenizer
from decalage.training.corpus import UNKNOWN, Corpus

SPAN_TOKENS = (20, 72)
# A share of the spans gets a recogniser's kind of errors, at this rate a word.
NOISY_SPANS = 0.3
ERROR_RATE = 0.08


def cut_span(
    corpus: Corpus, tokenizer: WordTokenizer, tokens: int, rng: random.Random
) -> tuple[list[int], list[int], list[int]]:
    """Return exactly `tokens` ids, with a mark and a case on each word's last one."""
    error_rate = ERROR_RATE if rng.random() < NOISY_SPANS else 0.0
    while True:
        words: list[str] = []
        labels: list[tuple[int, int]] = []
        room = tokens - 2
        at = rng.randrange(len(corpus.words))
        while room > 0:
            at = (at + 1) % len(corpus.words)
            word, mark, case = corpus.words[at], corpus.marks[at], corpus.cases[at]
            if rng.random() < error_rate:
                if mark == 0 and rng.random() < 0.4:
                    continue
                word, case = rng.choice(corpus.words), UNKNOWN
            words.append(word)
            labels.append((mark, case))
            room -= len(tokenizer.pieces(word))
        if room == 0:
            break
    ids, last = tokenizer.encode(words)
    marks, cases = [UNKNOWN] * tokens, [UNKNOWN] * tokens
    for position, (mark, case) in zip(last, labels, strict=True):
        marks[position], cases[position] = mark, case
    return ids, marks, cases


def cut_batch(
    corpora: Sequence[Corpus],
    shares: Sequence[float],
    tokenizer: WordTokenizer,
    batch_tokens: int,
    rng: random.Random,
) -> Tensor:
    """Return ids, marks and cases as [3, rows, tokens]."""
    tokens = rng.randint(*SPAN_TOKENS)
    chosen = rng.choices(corpora, shares, k=max(1, batch_tokens // tokens))
    return torch.tensor([cut_span(c, tokenizer, tokens, rng) for c in chosen]).transpose(0, 1)
