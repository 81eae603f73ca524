"""Times a workload in PyTorch, tuned as far as PyTorch's own settings go."""

import statistics
import time
from collections.abc import Callable

import torch
import torch._inductor.config
from torch import Tensor

from models import Workload

Step = Callable[[], object]

SHORT_TYPES = {"bf16": torch.bfloat16, "f16": torch.float16}
SAMPLES = 9
SECONDS_A_SAMPLE = 0.06
WARM_UP_STEPS = 3


def place(tensor: Tensor, real: torch.dtype) -> Tensor:
    tensor = tensor.to(real) if tensor.is_floating_point() else tensor
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor


def prediction_step(workload: Workload, precision: str, compiles: bool) -> Step:
    real = SHORT_TYPES.get(precision, torch.float32)
    model, given = workload.model.eval().to(real), place(workload.input, real)
    torch._inductor.config.freezing = True
    forward = torch.compile(model, fullgraph=True, dynamic=False) if compiles else model
    return torch.no_grad()(lambda: forward(given))


def training_step(workload: Workload, precision: str, compiles: bool) -> Step:
    given, target = place(workload.input, torch.float32), place(workload.target, torch.float32)
    weights = list(workload.model.parameters())
    optimizer = workload.optimizer(weights, fused=True)
    optimizer.param_groups[0]["capturable"] = given.is_cuda
    torch._inductor.config.freezing = False

    def loss_of(given: Tensor, target: Tensor) -> Tensor:
        return workload.loss(workload.model(given), target)

    forward = torch.compile(loss_of, fullgraph=True, dynamic=False) if compiles else loss_of

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(given.device.type, SHORT_TYPES.get(precision), precision in SHORT_TYPES, False):
            loss = forward(given, target)
        loss.backward()
        if workload.clip:
            torch.nn.utils.clip_grad_norm_(weights, workload.clip, foreach=True)
        optimizer.step()

    return step


def record(step: Step) -> torch.cuda.CUDAGraph:
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(WARM_UP_STEPS):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph


def median_milliseconds(step: Step, wait: Step) -> float:
    def seconds_for(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            step()
        wait()
        return (time.perf_counter() - start) / count

    seconds_for(WARM_UP_STEPS)
    count = 1 + int(SECONDS_A_SAMPLE / seconds_for(WARM_UP_STEPS))
    return 1e3 * statistics.median(seconds_for(count) for _ in range(SAMPLES))


def time_workload(workload: Workload, command: str, precision: str, compiles: bool) -> float:
    """Milliseconds a step. On a GPU, the whole step is one CUDA graph."""
    torch.compiler.reset()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    workload.model.to(memory_format=torch.channels_last)
    step = (training_step if command == "train" else prediction_step)(workload, precision, compiles)
    if not workload.input.is_cuda:
        return median_milliseconds(step, lambda: None)
    torch.cuda.synchronize()
    return median_milliseconds(record(step).replay, torch.cuda.synchronize)
