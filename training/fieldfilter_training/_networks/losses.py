"""What each network is asked to learn from a batch."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from fieldfilter_training._networks.modules import DetectorNetwork, RecognizerNetwork, ZoneNetwork
from fieldfilter_training._networks.optimiser import fastest_precision
from fieldfilter_training._synthesis.canvas import FIRST_DIGIT, NOT_DIGIT, SOME_DIGIT
from fieldfilter_training._synthesis.crops import Crop
from fieldfilter_training._synthesis.strips import Strip
from fieldfilter_training._synthesis.texts import ALPHABET

_DIGIT_WEIGHT, _NAME_WEIGHT, _ROTATION_WEIGHT = 2.0, 0.6, 0.04
_ROTATED_WEIGHT = 12.0  # rotated crops are few, and the vote must not lean to upright
_CLUTTER_WEIGHT, _WRITING_WEIGHT = 0.5, 2.0  # to erase writing is worse than to leave a frame
_FRAME_NAME_WEIGHT, _STRAY_WEIGHT, _HANDWRITTEN_WEIGHT, _TEACHER_WEIGHT = 0.3, 0.5, 0.03, 2.0
_MOVED_WEIGHT = 0.3  # for each pixel that the writing seems to have moved or grown
_HOPELESS = 8.0  # a CTC cost; well over it, nobody could read the text either
_MAX_CHARACTERS = 64  # of a text: a strip has no frames for many more
CLASS_OF = {text: index for index, text in enumerate(ALPHABET)}
_IMPOSSIBLE = -1e4  # a log probability
_DIGITS = slice(CLASS_OF["0"], CLASS_OF["9"] + 1)


def _stack(arrays: Iterable[np.ndarray], device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.stack(list(arrays))).to(device)


def _images(batch: Sequence[Crop] | Sequence[Strip], device: torch.device) -> torch.Tensor:
    return _stack((one.image for one in batch), device).contiguous(
        memory_format=torch.channels_last
    )


def detector_loss(network: DetectorNetwork, batch: Sequence[Crop]) -> torch.Tensor:
    """Logistic losses over ink, with a little for naming digits and for which way is up."""
    device = network.logit.weight.device
    images = _images(batch, device)
    with fastest_precision(device):
        maps = network.maps(images)
    targets = _stack((crop.target for crop in batch), device)[:, None]
    rotations = torch.tensor([crop.rotation for crop in batch], device=device)
    upright = (targets * (rotations == 0)[:, None, None, None]).float()
    digit = functional.avg_pool2d((upright >= SOME_DIGIT).float(), network.STRIDE)
    other = functional.avg_pool2d((upright == NOT_DIGIT).float(), network.STRIDE)
    loss = _logistic(maps["logit"], _DIGIT_WEIGHT * digit, other)

    names = functional.max_pool2d(upright, network.STRIDE).long()[:, 0] - FIRST_DIGIT
    named = names >= 0
    hidden = maps["hidden"].permute(0, 2, 3, 1)[named].float()
    name_logits = functional.linear(hidden, network.names.weight.flatten(1), network.names.bias)
    misnamed = functional.cross_entropy(name_logits, names[named], reduction="none")
    loss += _NAME_WEIGHT * (misnamed * digit[:, 0][named]).sum()

    cells = (network.ALIGNMENT / network.STRIDE) ** 2
    ink = functional.avg_pool2d((targets > 0).float(), network.ALIGNMENT)[:, 0] * cells
    truth = rotations[:, None, None].expand_as(ink)
    wrong = functional.cross_entropy(maps["rotations"].float(), truth, reduction="none")
    loss += _ROTATION_WEIGHT * (wrong * ink * torch.where(truth > 0, _ROTATED_WEIGHT, 1.0)).sum()

    # A cell that holds any writing must stay. Its four cells make one of the other maps'.
    writing = _stack((crop.writing for crop in batch), device)[:, None] / 255
    clutter = _stack((crop.clutter for crop in batch), device)[:, None] / 255 * (writing < 0.1)
    loss += (
        _CLUTTER_WEIGHT / 4 * _logistic(maps["clutter"], clutter.sqrt(), _WRITING_WEIGHT * writing)
    )
    return loss / (digit + other).sum().clamp(min=1)


def _logistic(logits: torch.Tensor, yes: torch.Tensor, no: torch.Tensor) -> torch.Tensor:
    logits = logits.float()
    return ((yes + no) * functional.softplus(logits) - yes * logits).sum()


class Labels(NamedTuple):
    """Those of a batch of `Strip`s, as tensors."""

    text: torch.Tensor  # (n, _MAX_CHARACTERS) classes, padded with blanks
    span: torch.Tensor
    frames: torch.Tensor
    handwritten: torch.Tensor
    unspelled: torch.Tensor

    @classmethod
    def of(cls, strips: Sequence[Strip], device: torch.device) -> "Labels":
        texts = np.zeros((len(strips), _MAX_CHARACTERS), np.int64)
        for row, strip in zip(texts, strips, strict=True):
            row[: len(strip.text)] = [CLASS_OF[text] for text in strip.text[:_MAX_CHARACTERS]]
        rest = (
            _stack((getattr(strip, name) for strip in strips), device) for name in cls._fields[1:]
        )
        return cls(_stack(texts, device), *rest)


def reading_loss(logits: torch.Tensor, about: torch.Tensor, labels: Labels) -> torch.Tensor:
    """For a reader's two outputs: CTC over each text, with a little for each frame, as a sum."""
    frames, unspelled = logits[:, :, 0].float().log_softmax(dim=1), labels.unspelled
    blank = frames[:, :1].logaddexp(frames.masked_fill(~unspelled, _IMPOSSIBLE).logsumexp(1, True))
    lenient = torch.cat([blank, frames.masked_fill(unspelled, _IMPOSSIBLE)[:, 1:]], 1)
    (start, end), count = labels.span.T, frames.shape[2]
    at = (start[:, None, None] + torch.arange(count, device=frames.device)).clamp(max=count - 1)
    costs = functional.ctc_loss(
        lenient.gather(2, at.expand_as(lenient)).permute(2, 0, 1), labels.text,
        (end - start).clamp(min=1), (labels.text > 0).sum(1), reduction="none", zero_infinity=True,
    )  # fmt: skip
    costs = _HOPELESS * torch.log1p(costs.clamp(min=0) / _HOPELESS)
    # CTC alone is slow to find out where things are, and may put them a frame or two aside.
    names = (labels.frames - FIRST_DIGIT).clamp(min=-1)
    misnamed = functional.cross_entropy(frames[:, _DIGITS], names, ignore_index=-1, reduction="sum")
    no_digit = torch.cat([frames[:, : _DIGITS.start], frames[:, _DIGITS.stop :]], 1).logsumexp(1)
    pen = labels.handwritten
    return (
        (costs * (end > start)).sum()
        + _FRAME_NAME_WEIGHT * misnamed
        - _STRAY_WEIGHT * (no_digit * (labels.frames == NOT_DIGIT)).sum()
        + _HANDWRITTEN_WEIGHT * _logistic(about[:, 0, 0], (pen == 1).float(), (pen == 0).float())
    )


def recognizer_loss(
    network: RecognizerNetwork, batch: Sequence[Strip], teacher: RecognizerNetwork | None = None
) -> torch.Tensor:
    """On composed strips the network is also held to a `teacher`, so that it forgets nothing."""
    device = network.frames.weight.device
    images = _images(batch, device)
    with fastest_precision(device):
        logits, handwritten = network(images)
    loss = reading_loss(logits, handwritten, Labels.of(batch, device))
    if teacher is not None:
        composed = torch.tensor([strip.composed for strip in batch], device=device)
        with torch.no_grad(), fastest_precision(device):
            taught = teacher.to(device)(images[composed])[0]
        loss += _drift(logits[composed], taught)
    return loss / len(batch)


def forgetting(network: ZoneNetwork, batch: Sequence[Any], teacher: ZoneNetwork) -> torch.Tensor:
    """How far the zone reader has moved from `teacher`, on the windows of `batch`."""
    device = network.frames.weight.device
    images = _images(batch, device)
    with fastest_precision(device):
        logits, writing = network(images)
        with torch.no_grad():
            taught, taught_writing = teacher.to(device)(images)
    written = 1 - taught.float().softmax(dim=1)[:, :1]
    moved = functional.smooth_l1_loss(writing, taught_writing, reduction="none") * written
    return (_drift(logits, taught) + _MOVED_WEIGHT * moved.sum()) / len(batch)


def _drift(logits: torch.Tensor, taught: torch.Tensor) -> torch.Tensor:
    frames, soft = logits.float().log_softmax(dim=1), taught.float().softmax(dim=1)
    return _TEACHER_WEIGHT * functional.kl_div(frames, soft, reduction="sum")
