"""The nets under nets/ as ordinary PyTorch modules. Each function takes the constants of its `.net` file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, -2), labels.flatten().long(), label_smoothing=smoothing)


@dataclass
class Workload:
    model: nn.Module
    input: Tensor
    target: Tensor
    optimizer: Callable[..., torch.optim.Optimizer]
    loss: Callable[[Tensor, Tensor], Tensor] = cross_entropy
    clip: float | None = None
    is_recurrent: bool = False  # torch.compile does not take cuDNN's recurrent layers


class FromBytes(nn.Module):
    def forward(self, image: Tensor) -> Tensor:
        return image / 255


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Outputs(nn.Module):
    """A recurrent layer without its last state."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x)[0]


def unit(
    channels: int, width: int, kernel: int = 1, stride: int = 1, groups: int = 1, then: type[nn.Module] = nn.Mish
) -> nn.Module:
    convolution = nn.Conv2d(channels, width, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), then())


def random_bytes(*shape: int) -> Tensor:
    return torch.randint(256, shape, dtype=torch.uint8)


def sgd(weight_decay: float, nesterov: bool = False) -> Callable[..., torch.optim.Optimizer]:
    return partial(torch.optim.SGD, lr=0.01, momentum=0.9, weight_decay=weight_decay, nesterov=nesterov)


def imagenet(layers: list[nn.Module], width: int, batch: int, size: int, weight_decay: float) -> Workload:
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000))
    return Workload(model, torch.randn(batch, 3, size, size), torch.randint(1000, (batch,)), sgd(weight_decay))


def mlp(batch: int = 256, width: int = 512) -> Workload:
    model = nn.Sequential(nn.Linear(784, width), nn.Mish(), nn.Linear(width, width), nn.Mish(), nn.Linear(width, 10))
    return Workload(model, torch.randn(batch, 784), torch.randint(10, (batch,)), torch.optim.AdamW)


def field(batch: int = 262144, width: int = 64) -> Workload:
    hidden = [nn.Sequential(nn.Linear(before, width), nn.Mish()) for before in (32, width, width, width)]
    model = nn.Sequential(*hidden, nn.Linear(width, 3), nn.Sigmoid())
    return Workload(model, torch.randn(batch, 32), torch.rand(batch, 3), torch.optim.Adam, functional.mse_loss)


def convnet(batch: int = 128) -> Workload:
    model = nn.Sequential(FromBytes())
    for before, width in (1, 32), (32, 64):
        model.extend([unit(before, width, 3), unit(width, width, 3), nn.MaxPool2d(2)])
    model.extend([nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.Mish(), nn.Linear(128, 10)])
    optimizer = partial(torch.optim.AdamW, lr=3e-3)
    return Workload(model, random_bytes(batch, 1, 28, 28), torch.randint(10, (batch,)), optimizer)


class Adaptive(nn.Module):
    """Convolves each image with filters of its own, as one grouped convolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.filters = nn.Sequential(nn.Linear(width, 64), nn.Mish(), nn.Linear(64, width * width * 9))

    def forward(self, x: Tensor) -> Tensor:
        batch, width, height, breadth = x.shape
        filters = self.filters(x.mean((2, 3))).reshape(batch * width, width, 3, 3) / 12
        filtered = functional.conv2d(x.reshape(1, -1, height, breadth), filters, padding=1, groups=batch)
        return x + functional.mish(filtered.reshape(x.shape))


def dynfilter(batch: int = 32, size: int = 64, width: int = 16) -> Workload:
    body = [Adaptive(width) for _ in range(4)]
    model = nn.Sequential(nn.Conv2d(3, width, 3, padding=1), nn.Mish(), *body, nn.Conv2d(width, 3, 3, padding=1))
    noisy, clean = torch.randn(2, batch, 3, size, size)
    return Workload(model, noisy, clean, torch.optim.Adam, functional.mse_loss)


def charlstm(batch: int = 64, length: int = 128, hidden: int = 512) -> Workload:
    core = Outputs(nn.LSTM(128, hidden, 2, batch_first=True))
    model = nn.Sequential(nn.Embedding(256, 128), core, nn.Linear(hidden, 256))
    text, following = torch.randint(256, (2, batch, length))
    return Workload(model, text, following, partial(torch.optim.Adam, lr=2e-3), clip=1, is_recurrent=True)


def tagger(batch: int = 32, length: int = 200, hidden: int = 256) -> Workload:
    core = Outputs(nn.GRU(80, hidden, 2, batch_first=True, bidirectional=True))
    model = nn.Sequential(core, nn.Linear(2 * hidden, 48))
    frames, tags = torch.randn(batch, length, 80), torch.randint(48, (batch, length))
    return Workload(model, frames, tags, torch.optim.Adam, is_recurrent=True)


def resnet9(batch: int = 512) -> Workload:
    model = nn.Sequential(FromBytes(), unit(3, 64, 3))
    for width in 128, 256, 512:
        model.extend([unit(width // 2, width, 3), nn.MaxPool2d(2)])
        if width != 256:
            model.append(Residual(unit(width, width, 3), unit(width, width, 3)))
    model.extend([nn.MaxPool2d(4), nn.Flatten(), nn.Linear(512, 10)])
    images, labels = random_bytes(batch, 3, 32, 32), torch.randint(10, (batch,))
    return Workload(model, images, labels, sgd(5e-4, nesterov=True), partial(cross_entropy, smoothing=0.1))


class Bottleneck(nn.Module):
    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            unit(channels, width, then=nn.ReLU),
            unit(width, width, 3, stride, then=nn.ReLU),
            unit(width, 4 * width, then=nn.Identity),
        )
        keeps_shape = channels == 4 * width
        self.shortcut = nn.Identity() if keeps_shape else unit(channels, 4 * width, 1, stride, then=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.shortcut(x))


def resnet50(batch: int = 128, size: int = 224) -> Workload:
    layers, channels = [unit(3, 64, 7, 2, then=nn.ReLU), nn.MaxPool2d(3, 2, 1)], 64
    for width, depth, stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        layers += [Bottleneck(channels, width, stride), *(Bottleneck(4 * width, width, 1) for _ in range(depth - 1))]
        channels = 4 * width
    return imagenet(layers, channels, batch, size, 1e-4)


class CrossStage(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        half = width if depth == 1 else width // 2
        blocks = [Residual(unit(half, width // 2), unit(width // 2, half, 3)) for _ in range(depth)]
        self.down = unit(width // 2, width, 3, 2)
        self.bypass = unit(width, half)
        self.deep = nn.Sequential(unit(width, half), *blocks, unit(half, half))
        self.merge = unit(2 * half, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.merge(torch.cat([self.deep(x), self.bypass(x)], 1))


def cspdarknet53(batch: int = 64, size: int = 256) -> Workload:
    stages = [CrossStage(width, depth) for width, depth in ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))]
    return imagenet([unit(3, 32, 3), *stages], 1024, batch, size, 5e-4)


def inverted(channels: int, width: int, stride: int, expansion: int) -> nn.Module:
    inner = channels * expansion
    layers = [unit(channels, inner, then=nn.ReLU6)] if expansion > 1 else []
    layers += [unit(inner, inner, 3, stride, inner, nn.ReLU6), unit(inner, width, then=nn.Identity)]
    return Residual(*layers) if channels == width and stride == 1 else nn.Sequential(*layers)


def mobilenet2(batch: int = 128, size: int = 224) -> Workload:
    plan = (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)
    layers, channels = [unit(3, 32, 3, 2, then=nn.ReLU6)], 32
    for expansion, width, depth, stride in plan:
        layers.append(inverted(channels, width, stride, expansion))
        layers += [inverted(width, width, 1, expansion) for _ in range(depth - 1)]
        channels = width
    return imagenet([*layers, unit(channels, 1280, then=nn.ReLU6)], 1280, batch, size, 4e-5)


class CausalAttention(nn.Module):
    """Takes queries, keys and values side by side, in heads of 64."""

    def forward(self, joint: Tensor) -> Tensor:
        query, key, value = (part.unflatten(2, (-1, 64)).transpose(1, 2) for part in joint.chunk(3, 2))
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True).transpose(1, 2).flatten(2)


class Transformer(nn.Module):
    def __init__(self, length: int, width: int, depth: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.02 * torch.randn(256, width))
        self.positions = nn.Parameter(0.02 * torch.randn(length, width))
        self.layers = nn.Sequential()
        for _ in range(depth):
            attend = nn.Linear(width, 3 * width), CausalAttention(), nn.Linear(width, width)
            widen = nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
            self.layers.extend(Residual(nn.LayerNorm(width), *part) for part in (attend, widen))
        self.layers.append(nn.LayerNorm(width))

    def forward(self, text: Tensor) -> Tensor:
        return functional.linear(self.layers(functional.embedding(text, self.tokens) + self.positions), self.tokens)


def gpt(batch: int = 64, length: int = 256, width: int = 384, depth: int = 6) -> Workload:
    text, following = torch.randint(256, (2, batch, length))
    optimizer = partial(torch.optim.AdamW, betas=(0.9, 0.99))
    return Workload(Transformer(length, width, depth), text, following, optimizer, clip=1)


WORKLOADS: dict[str, Callable[..., Workload]] = {
    make.__name__: make
    for make in (mlp, field, convnet, dynfilter, charlstm, tagger, resnet9, resnet50, cspdarknet53, mobilenet2, gpt)
}
