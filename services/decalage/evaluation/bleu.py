"""BLEU, after cutting the output where the reference is cut."""

from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU

from decalage.errors import UserError


def resegment(sentences: Sequence[str], references: Sequence[str]) -> list[str]:
    """One talk's output as one line for each reference, at the least word error rate."""
    try:
        from mweralign import align_texts
    except ImportError as error:
        raise UserError("resegmenting needs the extra: uv sync --extra evaluate") from error
    lines = align_texts("\n".join(references), " ".join(sentences)).split("\n")
    return [line.strip() for line in lines] + [""] * (len(references) - len(lines))


def bleu(lines: Sequence[str], references: Sequence[str]) -> dict[str, object]:
    """sacreBLEU's default BLEU, and half the width of its 95% bootstrap interval."""
    score = BLEU().corpus_score(lines, [references], n_bootstrap=1000)
    return {"bleu": round(score.score, 2), "bleu_95_plus_minus": round(float(score._ci), 2)}
