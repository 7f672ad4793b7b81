"""A small mixture-of-experts model, with its experts spread over the ranks and in one process."""

import torch
import torch.distributed as dist
from torch.nn.functional import silu

from .ranks import DEVICE, RANK, SIZE, dispatch
from .reference import NODES

HIDDEN, INNER, LOCAL, TOP_K, LAYERS = 128, 16, 2, 3, 2
EXPERTS, TOKENS = LOCAL * SIZE, [11, 0, 6, 9]


class Dispatch(torch.autograd.Function):
    """The gradient of a dispatch is a combine."""

    @staticmethod
    def forward(ctx, buffer, x, topk_idx, weights):
        received, local, local_weights, _, handle, _ = dispatch(
            buffer, x.bfloat16(), topk_idx, weights, EXPERTS
        )
        ctx.buffer, ctx.handle = buffer, handle
        return received.float(), local, local_weights, handle

    @staticmethod
    def backward(ctx, of_received, _, of_weights, __):
        of_x, of_weights, _ = ctx.buffer.combine(
            of_received.bfloat16(), ctx.handle, of_weights.contiguous()
        )
        return None, of_x.float(), None, of_weights


class Combine(torch.autograd.Function):
    """The gradient of a combine is a dispatch with the same handle."""

    @staticmethod
    def forward(ctx, buffer, rows, handle):
        ctx.buffer, ctx.handle = buffer, handle
        return buffer.combine(rows.bfloat16(), handle)[0].float()

    @staticmethod
    def backward(ctx, of_out):
        return (
            None,
            ctx.buffer.dispatch(of_out.bfloat16().contiguous(), ctx.handle)[0].float(),
            None,
        )


def rounded(tensor):
    """Rounds the values, and on the way back the gradients, as a trip between ranks does."""
    return tensor.bfloat16().float()


def experts(x, chosen, weights, up, down):
    """The weighted sum over these experts, which `chosen` numbers from 0."""
    gates = (
        (chosen[:, :, None] == torch.arange(len(up), device=DEVICE)) * weights[:, :, None]
    ).sum(1)
    return torch.einsum("te,tei,eih->th", gates, silu(torch.einsum("th,ehi->tei", x, up)), down)


def spread_layer(buffer, x, chosen, weights, up, down):
    received, local, local_weights, handle = Dispatch.apply(buffer, x, chosen, weights)
    ours = slice(RANK * LOCAL, (RANK + 1) * LOCAL)
    return Combine.apply(
        buffer, experts(received, local, local_weights, up[ours], down[ours]), handle
    )


def whole_layer(_, x, chosen, weights, up, down):
    """What passes between nodes is rounded once more."""
    owners = torch.arange(SIZE).repeat_interleave(torch.tensor(TOKENS))[:, None]

    def of_rank(rank, x):
        ours = slice(rank * LOCAL, (rank + 1) * LOCAL)
        return rounded(experts(rounded(x), chosen - rank * LOCAL, weights, up[ours], down[ours]))

    def of_node(node, x):
        is_near = torch.isin(owners, torch.tensor(node)).to(DEVICE)
        x = torch.where(is_near, x, rounded(x))
        total = sum(of_rank(rank, x) for rank in node)
        return torch.where(is_near, total, rounded(total))

    x = rounded(x)
    return rounded(sum(of_node(node, x) for node in NODES or [list(range(SIZE))]))


def run_model(layer, buffer, rows):
    """Gives the outputs for those rows of the input, and the gradients of them and the weights."""
    torch.manual_seed(0)
    shapes = (HIDDEN, EXPERTS), (EXPERTS, HIDDEN, INNER), (EXPERTS, INNER, HIDDEN)
    parameters = [
        (torch.randn(LAYERS, *s) / s[-2] ** 0.5).to(DEVICE).requires_grad_() for s in shapes
    ]
    inputs, targets = torch.randn(2, sum(TOKENS), HIDDEN).to(DEVICE)[:, rows]
    x = inputs.requires_grad_()
    for router, up, down in zip(*parameters, strict=True):
        weights, chosen = (x @ router).softmax(1).topk(TOP_K)
        x = x + layer(buffer, x, chosen, weights, up, down)
    (x - targets).square().sum().backward()
    return x.detach().cpu(), inputs.grad.cpu(), [each.grad.cpu() for each in parameters]


def assert_near(ours, expected):
    """A sum in another order can round to the next bfloat16. A lost token is off by far more."""
    assert (ours - expected).norm() <= 1e-3 * expected.norm()


def test_a_model_has_the_outputs_and_gradients_of_one_process(buffer):
    rows = slice(sum(TOKENS[:RANK]), sum(TOKENS[: RANK + 1]))
    out, of_inputs, of_parameters = run_model(spread_layer, buffer, rows)
    whole_out, whole_of_inputs, whole_of_parameters = run_model(whole_layer, None, slice(None))
    assert_near(out, whole_out[rows])
    assert_near(of_inputs, whole_of_inputs[rows])
    for ours, expected in zip(of_parameters, whole_of_parameters, strict=True):
        dist.all_reduce(ours)
        assert_near(ours, expected)
