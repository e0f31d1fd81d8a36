"""The reward teacher and the rewards. Equations are numbered as in Xiong et al. (2019)."""

from collections.abc import Sequence

import numpy as np
import torch
from sacrebleu.metrics.bleu import BLEU
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 100
# The paper keeps three activations in ten.
DROPOUT = 0.7

Tokens = Sequence[Sequence[int]]
"""A document, sentence by sentence."""


class Teacher(nn.Module):
    """The absolute order teacher (Bosselut et al. 2018)."""

    def __init__(self, vocabulary: int, width: int = WIDTH) -> None:
        super().__init__()
        self.words = nn.EmbeddingBag(vocabulary, width, mode="sum")
        nn.init.normal_(self.words.weight, std=0.1)
        self.dropout = nn.Dropout(DROPOUT)
        self.gru = nn.GRU(width, width)

    def sentences(self, sentences: Tokens) -> Tensor:
        """Equation 4: a sentence is the sum of its words."""
        device = self.words.weight.device
        ids = [token for sentence in sentences for token in sentence]
        starts = np.cumsum([0, *map(len, sentences)])[:-1]
        bags: Tensor = self.words(
            torch.tensor(ids, dtype=torch.int64, device=device), torch.tensor(starts, device=device)
        )
        return bags

    def forward(self, documents: Sequence[Tokens]) -> Tensor:
        """Equations 5 and 6: a document is the GRU's state after its last sentence."""
        bags = self.dropout(self.sentences([s for document in documents for s in document]))
        each = list(torch.split(bags, [len(document) for document in documents]))
        states: Tensor = self.gru(nn.utils.rnn.pack_sequence(each, enforce_sorted=False))[1]
        return states[0]

    def loss(self, documents: Sequence[Tokens]) -> Tensor:
        """Equation 7: how alike a document is forwards and backwards."""
        return functional.cosine_similarity(self(documents), self(_reversed(documents))).mean()

    @torch.no_grad()
    def reward(self, documents: Sequence[Tokens], references: Sequence[Tokens]) -> list[float]:
        """Equation 9: how much more each is like its reference forwards than backwards."""
        own = self(documents)
        forwards = functional.cosine_similarity(own, self(references))
        return (forwards - functional.cosine_similarity(own, self(_reversed(references)))).tolist()


def _reversed(documents: Sequence[Tokens]) -> list[Tokens]:
    return [document[::-1] for document in documents]


def document_bleu(documents: Sequence[Tokens], references: Sequence[Tokens]) -> list[float]:
    """BLEU from 0 to 1, over tokens, with each document as one long sentence."""
    metric = BLEU(tokenize="none", effective_order=True)

    def joined(document: Tokens) -> str:
        return " ".join(str(token) for sentence in document for token in sentence)

    return [
        metric.sentence_score(joined(document), [joined(reference)]).score / 100
        for document, reference in zip(documents, references, strict=True)
    ]
