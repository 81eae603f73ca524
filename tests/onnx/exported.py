"""Exports five nets with PyTorch, imports them, and compares netc with ONNX Runtime and with the same nets in `.net`.

It needs torch, onnx, onnxscript, onnxruntime and safetensors: python3 tests/onnx/exported.py [NET]...
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy
import onnxruntime
import torch
from safetensors.numpy import load_file
from torch import Tensor, nn

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS / "bench"))
import models  # noqa: E402

BATCH = 4
TOLERANCE = 1e-4


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(models.unit(3, 32, 3, 2), models.CrossStage(64, 2), models.CrossStage(128, 2))
        self.deep = models.CrossStage(256, 2)
        self.coarse = models.unit(512, 128)
        self.joined = models.unit(256, 128, 3)
        self.heads = nn.ModuleList(nn.Conv2d(128, 3 * 25, 1) for _ in range(2))

    def boxes(self, head: int, x: Tensor) -> Tensor:
        raw = self.heads[head](x).view(x.shape[0], 3, 25, -1).permute(0, 1, 3, 2).reshape(x.shape[0], -1, 25)
        return torch.cat([raw[..., :2].sigmoid(), raw[..., 2:4].exp(), raw[..., 4:].sigmoid()], 2)

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        deep = self.deep(fine)
        coarse = self.coarse(torch.cat([deep, nn.functional.max_pool2d(deep, 5, 1, 2)], 1))
        joined = self.joined(torch.cat([nn.functional.interpolate(coarse, scale_factor=2), fine], 1))
        return torch.cat([self.boxes(0, joined), self.boxes(1, coarse)], 1)


def two_way_lstm() -> nn.Module:
    return nn.Sequential(models.Outputs(nn.LSTM(80, 128, 2, batch_first=True, bidirectional=True)), nn.Linear(256, 48))


class VisionTransformer(nn.Module):
    def __init__(self, width: int = 192) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, 16, 16)
        self.token = nn.Parameter(torch.randn(1, 1, width))
        self.positions = nn.Parameter(torch.randn(1, 65, width))
        options = {"dropout": 0, "activation": "gelu", "batch_first": True, "norm_first": True}
        self.layers = nn.Sequential(*(nn.TransformerEncoderLayer(width, 3, 4 * width, **options) for _ in range(4)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, 10)

    def forward(self, x: Tensor) -> Tensor:
        patches = self.patches(x).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.token.expand(x.shape[0], -1, -1), patches], 1) + self.positions
        return self.head(self.norm(self.layers(tokens))[:, 0])


@dataclass
class Net:
    make: Callable[[], nn.Module]
    row: tuple[int, ...]
    written_directly: str


NETS = {
    "resnet50": Net(lambda: models.resnet50(1).model, (3, 224, 224), "bench/nets/resnet50.net"),
    "mobilenet2": Net(lambda: models.mobilenet2(1).model, (3, 224, 224), "bench/nets/mobilenet2.net"),
    "detector": Net(Detector, (3, 128, 128), "onnx/nets/detector.net"),
    "lstm": Net(two_way_lstm, (50, 80), "onnx/nets/lstm.net"),
    "vit": Net(VisionTransformer, (3, 128, 128), "onnx/nets/vit.net"),
}


def run(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout


def export(net: Net, x: Tensor, path: Path, dynamo: bool) -> None:
    model = net.make()
    with torch.no_grad():  # gives the norms statistics and weights that matter
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d | nn.LayerNorm):
                module.momentum = 1
                module.weight.uniform_(0.2, 0.8)
        for name, weight in model.named_parameters():
            if name.endswith("bias"):
                weight.normal_(0, 0.1)
        model(x)
    open_batch = {"dynamic_shapes": ({0: "batch"},)} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    names = {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(model.eval(), (x,), path, dynamo=dynamo, verbose=False, **names, **open_batch)


def compare(net: Net, folder: Path, options: argparse.Namespace) -> bool:
    torch.manual_seed(0)
    x = torch.randn(BATCH, *net.row)
    numpy.save(folder / "x.npy", x.numpy())
    export(net, x, folder / "model.onnx", not options.torchscript)
    (expected,) = onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"x": x.numpy()})

    run(options.netc, "import", folder / "model.onnx", "-o", folder)
    sources = {"imported": folder / "model.net", "direct": TESTS / net.written_directly}
    for name, source in sources.items():
        flags = "--inference", "--target", options.target, "-D", f"batch={BATCH}"
        run(options.netc, "build", source, "-o", folder / name, *flags)
    files = "--weights", folder / "model.safetensors", "-o", folder / "y.safetensors"
    run(folder / "imported", "predict", f"x={folder / 'x.npy'}", *files)
    error = numpy.abs(load_file(folder / "y.safetensors")["y"] - expected).max() / max(numpy.abs(expected).max(), 1)

    times: dict[str, list[float]] = {name: [] for name in sources}
    for _ in range(options.rounds):
        for name in sources:
            times[name].append(json.loads(run(folder / name, "bench", "predict", "--json"))["ms"])
    speeds = "".join(f"  {name} {min(each):.3f} ms" for name, each in times.items() if each)
    print(f"{folder.name:<12} error {error:.1e}{speeds}", flush=True)
    return bool(error <= TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="*", default=list(NETS))
    parser.add_argument("--netc", default=TESTS.parent / "build/netc")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="timings of each net, of which the least counts")
    parser.add_argument("--torchscript", action="store_true", help="use PyTorch's older exporter")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [(options.keep or Path(scratch)) / name for name in options.nets]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        matches = [compare(NETS[folder.name], folder, options) for folder in folders]
    return 0 if all(matches) else 1


if __name__ == "__main__":
    sys.exit(main())
