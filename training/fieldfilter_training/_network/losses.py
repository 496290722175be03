"""What each network is asked to learn from a batch."""

import torch
from torch.nn import functional

from fieldfilter._pool.detector import ALIGN, STRIDE
from fieldfilter._pool.recognizer import BLANK, OUTSIDE, ZERO
from fieldfilter_training._network.crops import CropBatch
from fieldfilter_training._network.model import Network
from fieldfilter_training._network.sheets import FIRST_DIGIT, NO_TARGET, NOT_DIGIT, SOME_DIGIT
from fieldfilter_training._network.strips import StripBatch

_DIGIT_WEIGHT, _NAME_WEIGHT, _TURN_WEIGHT = 2.0, 0.6, 0.04
_PLACE_WEIGHT, _FRAME_NAME_WEIGHT, _STRAY_WEIGHT = 0.3, 0.7, 0.5


def feature_loss(network: Network, batch: CropBatch) -> torch.Tensor:
    """Logistic loss over ink pixels, with a little for naming digits and for which way is up."""
    images, targets, turns = map(torch.from_numpy, batch)
    outputs = network(images)
    upright = targets * (turns == 0)[:, None, None, None]
    digit = functional.avg_pool2d((upright >= SOME_DIGIT).float(), STRIDE)
    other = functional.avg_pool2d((upright == NOT_DIGIT).float(), STRIDE)
    logit = outputs["logit"]
    loss = (_DIGIT_WEIGHT * digit * functional.softplus(-logit)).sum()
    loss += (other * functional.softplus(logit)).sum()

    names = functional.max_pool2d(upright.float(), STRIDE).long()[:, 0] - FIRST_DIGIT
    named = names >= 0
    name_logits = outputs["names"].permute(0, 2, 3, 1)[named]
    misnamed = functional.cross_entropy(name_logits, names[named], reduction="none")
    loss += _NAME_WEIGHT * (misnamed * digit[:, 0][named]).sum()

    ink = functional.avg_pool2d((targets > 0).float(), ALIGN)[:, 0] * (ALIGN / STRIDE) ** 2
    truth = turns[:, None, None].expand_as(ink)
    misturned = functional.cross_entropy(outputs["turns"], truth, reduction="none")
    # Turned crops are few, so each counts for more: the vote must not lean to upright.
    loss += _TURN_WEIGHT * (misturned * ink * torch.where(truth > 0, 15.0, 1.0)).sum()
    return loss / (digit + other).sum().clamp(min=1)


def speller_loss(network: Network, batch: StripBatch) -> torch.Tensor:
    """CTC over each strip's spelling, with a little for each frame."""
    frames = network(torch.from_numpy(batch.images))["frames"][:, :, 0].log_softmax(dim=1)
    strips, _, length = frames.shape
    loss = functional.ctc_loss(
        frames.permute(2, 0, 1),
        torch.tensor([label for spelling in batch.spellings for label in spelling]),
        [length] * strips,
        [len(spelling) for spelling in batch.spellings],
        blank=BLANK,
        reduction="sum",
        zero_infinity=True,
    )
    # CTC alone is slow to find out where things are, and the maps know that roughly.
    known = torch.from_numpy(batch.frames).long()
    inside = torch.cat([frames[:, :OUTSIDE], frames[:, OUTSIDE + 1 :]], dim=1).logsumexp(dim=1)
    loss -= _PLACE_WEIGHT * torch.where(known == NO_TARGET, frames[:, OUTSIDE], inside).sum()
    names = (known - FIRST_DIGIT).clamp(min=-1)
    misnamed = functional.cross_entropy(frames[:, ZERO:], names, ignore_index=-1, reduction="sum")
    near = functional.max_pool1d((names >= 0).float(), 3, 1, 1) > 0
    loss -= _STRAY_WEIGHT * frames[:, :ZERO].logsumexp(dim=1)[~near].sum()
    return (loss + _FRAME_NAME_WEIGHT * misnamed) / strips
