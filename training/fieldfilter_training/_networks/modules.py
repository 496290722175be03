"""The networks. The first two take darkness, Cb and Cr as (batch, 3, height, width)."""

import torch
from torch import nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d, pixel_shuffle, relu

from fieldfilter._pool.zone_reader import HEIGHT, ZONE_HEIGHT

Pair = tuple[int, int]
_PALEST_INK = 0.15
_DEEPEST_SHADOW = 0.55  # of the brightest paper; what is darker is ink, however broad


def _convolution(
    inputs: int, outputs: int, kernel: Pair = (3, 3), stride: Pair = (1, 1), dilation: int = 1
) -> nn.Sequential:
    """With batch norm. A kernel of even height takes in all the rows at once."""
    padding = kernel[0] // 2 * (kernel[0] % 2), kernel[1] // 2 * dilation
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
    )


def _doubled(maps: torch.Tensor) -> torch.Tensor:
    """Nearest-neighbour upsampling as copies of whole pixels: onnxruntime's Resize is slower."""
    count, channels, height, width = maps.shape
    pixels = maps.permute(0, 2, 3, 1).reshape(count * height, 1, width, 1, channels)
    doubled = pixels.expand(-1, 2, -1, 2, -1).reshape(count, 2 * height, 2 * width, channels)
    return doubled.permute(0, 3, 1, 2)


class DetectorNetwork(nn.Module):
    """Says of each place on a page whether it is a digit, clutter, and which way up.

    Stored pools name their weights after these layers, so the names must stay.
    """

    OUTPUTS = "cells", "rotations", "clutter"
    STRIDE, ALIGNMENT = 4, 16

    def __init__(self) -> None:
        super().__init__()
        self.edges = _convolution(3, 16, (5, 5), (2, 2))
        self.strokes1 = _convolution(16, 32, stride=(2, 2))
        self.strokes2 = _convolution(32, 32)
        self.letters1 = _convolution(32, 64, stride=(2, 2))
        self.letters2 = _convolution(64, 64)
        self.letters3 = _convolution(64, 64)
        self.words1 = _convolution(64, 64, stride=(2, 2))
        self.words2 = _convolution(64, 64, (1, 3))
        self.words3 = _convolution(64, 64, (1, 3), dilation=2)
        self.in_word = _convolution(64, 64, (1, 1))
        self.in_line = _convolution(64, 64, (1, 3))
        self.in_letter = _convolution(64, 32, (1, 1))
        self.hidden = _convolution(32, 24, (1, 1))
        self.logit = nn.Conv2d(24, 1, 1)
        self.names = nn.Conv2d(24, 10, 1)  # only shapes the features, and is not run when serving
        self.turns = nn.Conv2d(64, 4, 1)
        self.ink_detail = _convolution(32, 32, (1, 1))
        self.ink_context = _convolution(64, 32, (1, 1))
        self.ink_kind = nn.Conv2d(32, 4, 1)

    def maps(self, page: torch.Tensor) -> dict[str, torch.Tensor]:
        fine = relu(self.strokes1(relu(self.edges(page))))
        strokes = relu(self.strokes2(fine))
        letters = relu(self.letters1(strokes))
        letters = relu(self.letters2(letters) + letters)
        letters = relu(self.letters3(letters) + letters)
        words = relu(self.words1(letters))
        words = relu(self.words2(words) + words)
        words = relu(self.words3(words) + words)
        line = relu(_doubled(self.in_word(words)) + letters)
        line = relu(self.in_line(line) + line)
        letter = relu(_doubled(self.in_letter(line)) + strokes)
        hidden = relu(self.hidden(letter))
        ink = relu(_doubled(self.ink_context(line)) + self.ink_detail(strokes) + fine)
        return {
            "hidden": hidden,
            "logit": self.logit(hidden),
            "rotations": self.turns(words),
            "clutter": pixel_shuffle(self.ink_kind(ink), 2),
        }

    def forward(self, page: torch.Tensor) -> tuple[torch.Tensor, ...]:
        maps = self.maps(page)
        return torch.cat([maps["hidden"], maps["logit"]], 1), maps["rotations"], maps["clutter"]


class RecognizerNetwork(nn.Module):
    """Reads a strip of one line: for each frame, CTC logits and a logit of being handwritten."""

    OUTPUTS = "frames", "handwritten"

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.edges = _convolution(3, 32, (5, 5), (2, 2))
        self.strokes = _convolution(32, 48, stride=(2, 2))
        self.more_strokes = _convolution(48, 48)
        self.parts = _convolution(48, 96, stride=(2, 1))
        self.more_parts = nn.ModuleList(_convolution(96, 96) for _ in range(2))
        self.columns = _convolution(96, 160, (4, 1))
        self.line = nn.ModuleList(
            _convolution(160, 160, (1, 3), dilation=d) for d in (1, 2, 4, 8, 1)
        )
        self.frames = nn.Conv2d(160, classes, 1)
        self.handwritten = nn.Conv2d(160, 1, 1)

    def forward(self, strip: torch.Tensor) -> tuple[torch.Tensor, ...]:
        maps = relu(self.strokes(relu(self.edges(strip))))
        maps = relu(self.more_strokes(maps) + maps)
        maps = relu(self.parts(maps))
        for layer in self.more_parts:
            maps = relu(layer(maps) + maps)
        maps = relu(self.columns(maps))
        for layer in self.line:
            maps = relu(layer(maps) + maps)
        return self.frames(maps), self.handwritten(maps)


def darkness(image: torch.Tensor, seen: torch.Tensor) -> torch.Tensor:
    """From RGB to how much darker than its paper each colour is. The darkest ink is about 1."""
    paper = max_pool2d(avg_pool2d(image * seen, 2), 2)
    floor = _DEEPEST_SHADOW * paper.amax((2, 3), keepdim=True)
    paper = max_pool2d(-max_pool2d(-max_pool2d(paper, 5, 1, 2), 5, 1, 2), 3, 1, 1)
    paper = interpolate(torch.maximum(paper, floor) + 0.02, scale_factor=4.0, mode="bilinear")
    dark = (1 - image / paper).clamp(-0.1, 1.0) * seen
    return dark / avg_pool2d(dark[:, 1:2], 2).amax((2, 3), keepdim=True).clamp(min=_PALEST_INK)


class ZoneNetwork(RecognizerNetwork):
    """Reads a zone's window, as `fieldfilter._pool.zone_reader` describes."""

    OUTPUTS = "frames", "writing"

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.edges = _convolution(8, 32, (5, 5), (2, 2))
        self.columns = _convolution(96, 160, (8, 1))
        # Whether a wall stands before cents, or a line strikes a value out, shows only from afar.
        self.line.extend(_convolution(160, 160, (1, 3), dilation=d) for d in (16, 2))
        self.handwritten = nn.Conv2d(160, 3, 1)

    def forward(self, window: torch.Tensor) -> tuple[torch.Tensor, ...]:
        page, blank, zone, has_blank = (window.float() / 255).split([3, 3, 1, 1], 1)
        page, blank = darkness(page, torch.maximum(zone, has_blank)), darkness(blank, has_blank)
        frames, about = super().forward(torch.cat([page, blank, zone, has_blank], 1))
        handwritten, middle, height = about.float().split(1, 1)
        writing = handwritten, HEIGHT / 2 + 8 * middle, ZONE_HEIGHT / 2 * (height / 4).exp()
        return frames, torch.cat(writing, 1)
