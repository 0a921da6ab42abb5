"""The benchmark's architectures that torchvision and timm do not have, in plain PyTorch."""

import torch
from torch import Tensor, nn


class FaceBlock(nn.Module):
    """ArcFace's residual unit: normalised first, PReLU between its two convolutions."""

    def __init__(self, wide_in: int, wide: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.BatchNorm2d(wide_in),
            nn.Conv2d(wide_in, wide, 3, 1, 1, bias=False),
            nn.BatchNorm2d(wide),
            nn.PReLU(wide),
            nn.Conv2d(wide, wide, 3, stride, 1, bias=False),
            nn.BatchNorm2d(wide),
        )
        self.skip: nn.Module = nn.Identity()
        if stride > 1:
            self.skip = nn.Sequential(
                nn.Conv2d(wide_in, wide, 1, stride, bias=False), nn.BatchNorm2d(wide)
            )

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(x)


def arcface50() -> nn.Module:
    layers: list[nn.Module] = [
        nn.Conv2d(3, 64, 3, 1, 1, bias=False),
        nn.BatchNorm2d(64),
        nn.PReLU(64),
    ]
    wide_in = 64
    for wide, count in ((64, 3), (128, 4), (256, 14), (512, 3)):
        for index in range(count):
            layers.append(FaceBlock(wide_in, wide, 2 if index == 0 else 1))
            wide_in = wide
    head = [nn.BatchNorm2d(512), nn.Flatten(), nn.Linear(512 * 7 * 7, 512), nn.BatchNorm1d(512)]
    return nn.Sequential(*layers, *head)


def unit(wide_in: int, wide: int, size: int = 1, stride: int = 1) -> nn.Sequential:
    """YOLO's convolution, with its batch norm and SiLU."""
    convolution = nn.Conv2d(wide_in, wide, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(wide, eps=1e-3), nn.SiLU())


class SplitStage(nn.Module):
    """YOLO's C2f: half of the channels pass through a chain, whose every result is kept."""

    def __init__(self, wide_in: int, wide: int, count: int = 1, is_residual: bool = False) -> None:
        super().__init__()
        self.part = wide // 2
        self.is_residual = is_residual
        self.enter = unit(wide_in, wide)
        self.chain = nn.ModuleList(
            nn.Sequential(unit(self.part, self.part, 3), unit(self.part, self.part, 3))
            for _ in range(count)
        )
        self.leave = unit((2 + count) * self.part, wide)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.enter(x).split([self.part, self.part], 1))
        for link in self.chain:
            parts.append(parts[-1] + link(parts[-1]) if self.is_residual else link(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class PoolPyramid(nn.Module):
    """YOLO's SPPF."""

    def __init__(self, wide: int) -> None:
        super().__init__()
        self.enter = unit(wide, wide // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.leave = unit(2 * wide, wide)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.enter(x)]
        for _ in range(3):
            parts.append(self.pool(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class DetectionHead(nn.Module):
    """For each cell of three grids, a box's centre and size in pixels, then each class's score."""

    SIDE, STRIDES, BINS, CLASSES = 640, (8, 16, 32), 16, 80
    centres: Tensor
    strides: Tensor

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.boxes = nn.ModuleList(self.branch(wide, 4 * self.BINS) for wide in widths)
        self.scores = nn.ModuleList(self.branch(wide, self.CLASSES) for wide in widths)
        # Each distance to an edge is the mean of a distribution over the bins.
        self.mean = nn.Conv2d(self.BINS, 1, 1, bias=False)
        self.mean.weight.data = torch.arange(float(self.BINS)).view(1, -1, 1, 1)
        cells = [
            (x + 0.5, y + 0.5, stride)
            for stride in self.STRIDES
            for y in range(self.SIDE // stride)
            for x in range(self.SIDE // stride)
        ]
        columns = torch.tensor(cells).T.contiguous()
        self.register_buffer("centres", columns[None, :2].clone())
        self.register_buffer("strides", columns[2:].clone())

    @staticmethod
    def branch(wide_in: int, wide: int) -> nn.Sequential:
        last = nn.Conv2d(wide, wide, 1)
        # As in a trained head, whose boxes and scores depend on the picture.
        last.weight.data *= 6
        return nn.Sequential(unit(wide_in, wide, 3), unit(wide, wide, 3), last)

    def forward(self, *grids: Tensor) -> Tensor:
        batch, widths = grids[0].shape[0], [4 * self.BINS, self.CLASSES]
        levels = [
            torch.cat([box(x), score(x)], 1).view(batch, sum(widths), -1)
            for x, box, score in zip(grids, self.boxes, self.scores, strict=True)
        ]
        bins, scores = torch.cat(levels, 2).split(widths, 1)
        cells = bins.shape[2]
        chances = bins.view(batch, 4, self.BINS, cells).transpose(2, 1).softmax(1)
        before, after = self.mean(chances).view(batch, 4, cells).chunk(2, 1)
        first, last = self.centres - before, self.centres + after
        boxes = torch.cat([(first + last) / 2, last - first], 1) * self.strides
        return torch.cat([boxes, scores.sigmoid()], 1)


class YoloV8n(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def halve(wide: int, count: int) -> list[nn.Module]:
            return [unit(wide // 2, wide, 3, 2), SplitStage(wide, wide, count, is_residual=True)]

        self.to_fine = nn.Sequential(unit(3, 16, 3, 2), *halve(32, 1), *halve(64, 2))
        self.to_middle = nn.Sequential(*halve(128, 2))
        self.to_coarse = nn.Sequential(*halve(256, 1), PoolPyramid(256))
        self.enlarge = nn.Upsample(scale_factor=2)
        self.up_middle, self.up_fine = SplitStage(384, 128), SplitStage(192, 64)
        self.shrink_fine, self.down_middle = unit(64, 64, 3, 2), SplitStage(192, 128)
        self.shrink_middle, self.down_coarse = unit(128, 128, 3, 2), SplitStage(384, 256)
        self.head = DetectionHead((64, 128, 256))

    def forward(self, x: Tensor) -> Tensor:
        fine = self.to_fine(x)
        middle = self.to_middle(fine)
        coarse = self.to_coarse(middle)
        middle = self.up_middle(torch.cat([self.enlarge(coarse), middle], 1))
        fine = self.up_fine(torch.cat([self.enlarge(middle), fine], 1))
        middle = self.down_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.down_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return self.head(fine, middle, coarse)


class UNet(nn.Module):
    WIDTHS, CLASSES = (64, 128, 256, 512), 4

    def __init__(self) -> None:
        super().__init__()
        self.first = self.pair(3, self.WIDTHS[0])
        self.down = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), self.pair(wide, 2 * wide)) for wide in self.WIDTHS
        )
        rising = self.WIDTHS[::-1]
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * wide, wide, 2, 2) for wide in rising)
        self.up = nn.ModuleList(self.pair(2 * wide, wide) for wide in rising)
        self.last = nn.Conv2d(self.WIDTHS[0], self.CLASSES, 1)

    @staticmethod
    def pair(wide_in: int, wide: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        for reads in (wide_in, wide):
            layers += [nn.Conv2d(reads, wide, 3, 1, 1, bias=False), nn.BatchNorm2d(wide), nn.ReLU()]
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.first(x)]
        for level in self.down:
            skips.append(level(skips[-1]))
        x = skips.pop()
        for enlarge, level in zip(self.enlarge, self.up, strict=True):
            x = level(torch.cat([skips.pop(), enlarge(x)], 1))
        return self.last(x)
