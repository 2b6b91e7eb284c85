"""The cases that operator_sweep.py times: a few operators of every family, each as one line of script."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

SMALL, LARGE = 0.01, 1.0
ARGUMENT = re.compile(r"\b([a-z]+)_((?:\d+n?)(?:x\d+n?)*)\b")


@dataclass(frozen=True)
class Case:
    """Arguments are named by kind and sizes, as in `x_64x500n`. A size that ends in n changes.

    Its number is that of the large job, and the work grows as it does to the power `degree`.
    """

    family: str
    text: str
    degree: int = 1
    has_gradient: bool = True

    def names(self) -> list[str]:
        return list(dict.fromkeys(match[0] for match in ARGUMENT.finditer(self.text)))

    def arguments(self, scale: float) -> list[Any]:
        """For `scale` times the work of the large job."""
        random = np.random.default_rng(0)
        factor = scale ** (1 / self.degree)
        arrays = []
        for name in self.names():
            kind, sizes = name.split("_")
            shape = [max(round(int(s[:-1]) * factor), 1) if "n" in s else int(s) for s in sizes.split("x")]
            arrays.append(array_of(kind, shape, random))
        return arrays

    def source(self, gradient: bool) -> str:
        lines = [f"def forward({', '.join(self.names())}):"]
        if not gradient:
            return "\n  ".join([*lines, f"return {self.text}\n"])
        first = self.names()[0]
        lines += [f"{first} = {first}.detach().requires_grad_()", f"result = {self.text}"]
        return "\n  ".join([*lines, f"return torch.autograd.grad([(result * result).sum()], [{first}])[0]\n"])


def array_of(kind: str, shape: list[int], random: np.random.Generator) -> Any:
    normal = random.standard_normal(shape, np.float32)
    if kind == "spd":
        return normal @ normal.swapaxes(-1, -2) / np.float32(shape[-1]) + np.eye(shape[-1], dtype=np.float32)
    if kind == "z":
        return normal + 1j * random.standard_normal(shape, np.float32)
    if kind in ("i", "j"):
        return random.integers(0, 100, shape)
    if kind in ("p", "q"):
        return random.uniform(0.05, 0.95, shape).astype(np.float32)
    if kind == "m":
        return normal > 0
    return normal.astype({"h": np.float16, "d": np.float64}.get(kind, np.float32))


# By family. A line may begin with "-" if it has no gradient, and end with "^" and its degree.
TABLE = {
    "arithmetic": """
        x_500nx1000 * y_500nx1000 + 1
        torch.where(x_500nx1000 > 0, y_1000, x_500nx1000)
        torch.remainder(x_500000n, p_500000n)
        -torch.div(x_500000n, p_500000n, rounding_mode="floor")
        -i_500000n % 7
        -torch.gcd(i_100000n, j_100000n)
        -x_500000n.half()
        -torch.ldexp(x_200000n, i_200000n)
        -torch.frexp(x_200000n)[0]
    """,
    "functions": """
        x_500000n.tanh()
        torch.gelu(x_500000n)
        p_500000n.pow(x_500000n)
        -d_200000n.abs().pow(1.7)
        x_500000n.tan()
        p_500000n.asin()
        torch.atan2(x_500000n, y_500000n)
        -x_500000n.sinh()
        -x_500000n.asinh()
        -p_500000n.log10()
        -torch.hypot(x_500000n, y_500000n)
    """,
    "special": """
        x_500000n.erfc()
        p_300000n.erfinv()
        -torch.special_ndtri(p_200000n)
        -torch.special_log_ndtr(x_200000n)
        (p_200000n * 9).lgamma()
        (p_100000n * 9).digamma()
        -torch.polygamma(2, p_20000n)
        -torch.igamma(p_50000n * 5, q_50000n * 5)
        (x_100000n * 5).i0()
        -torch.special_bessel_j0(x_100000n * 5)
        -torch.special_modified_bessel_k0(p_20000n * 5)
        -torch.special_airy_ai(x_100000n * 3)
        -torch.special_chebyshev_polynomial_t(p_100000n, 5)
        -torch.special_legendre_polynomial_p(p_100000n, 6)
    """,
    "complex": """
        -z_200000n * z_200000n.conj()
        -z_200000n.abs()
        -z_100000n.exp()
        -z_256nx256n @ z_256nx256n ^3
    """,
    "shapes": """
        x_500nx1000.t().contiguous()
        x_10nx64x32x32.permute(0, 2, 3, 1).contiguous()
        torch.cat([x_500nx500, y_500nx500], 1)
        torch.stack([x_200000n, y_200000n], 1)
        x_500nx1000.flip(1)
        x_500nx1000.roll(3, 1)
        x_100nx1000.repeat_interleave(4, 1)
        x_700nx700n.tril() ^2
        torch.reflection_pad2d(x_10nx16x64x64, [2, 2, 2, 2])
        torch.pixel_shuffle(x_10nx64x32x32, 2)
        torch.im2col(x_10nx16x32x32, [3, 3], [1, 1], [1, 1], [1, 1])
    """,
    "indexing": """
        x_100x256[i_2000n]
        x_500nx1000.gather(1, i_500nx500)
        x_500nx100.scatter_add(1, i_500nx500, y_500nx500)
        x_100x256.index_add(0, i_2000n, y_2000nx256)
        -x_500nx100.scatter_reduce(1, i_500nx500, y_500nx500, "amax")
        x_500000n[m_500000n]
        x_200000n.masked_scatter(m_200000n, y_200000n)
        -m_500nx1000.nonzero()
        torch.embedding_bag(x_100x128, i_50000n, torch.arange(0, i_50000n.size(0), 50))[0]
        -torch.one_hot(i_5000n, 100)
        -torch.bincount(i_500000n)
        -torch.histc(x_500000n, 64, -3, 3)
        -torch.searchsorted(torch.linspace(-3, 3, 1000), x_100000n)
        -torch._unique2(i_200000n, True, True, True)[1]
        -torch.isin(i_100000n, j_50)
    """,
    "reductions": """
        x_500nx1000.sum(0)
        x_100000nx4.sum(1)
        x_500nx1000.max(1)[0]
        -x_500000n.argmax()
        x_500nx1000.var(1)
        torch.linalg_vector_norm(x_500nx1000, 3, [1])
        x_500nx1000.logsumexp(1)
        (x_500nx1000 * 0.01 + 1).prod(1)
        -m_500nx1000.any(1)
        torch.cdist(x_500nx128, y_500x128)
        torch.cdist(x_200nx64, y_200x64, 1.0)
        torch.pdist(x_300nx64) ^2
    """,
    "ordering": """
        x_200nx1000.sort(1)[0]
        -x_200000n.argsort(stable=True)
        -x_20000nx8.sort(1)[0]
        x_16x50000n.topk(50)[0]
        -x_10000nx64.topk(2)[1]
        -x_200nx1000.median(1)[0]
        -x_200000n.median()
        -x_200nx1000.kthvalue(100, 1)[0]
        -x_100nx1000.quantile(0.3, 1)
        -i_100nx1000.mode(1)[0]
    """,
    "scans": """
        x_500nx1000.cumsum(1)
        -x_500x1000n.cumsum(0)
        (x_500nx1000 * 0.01 + 1).cumprod(1)
        x_500nx1000.cummax(1)[0]
        x_100nx1000.logcumsumexp(1)
    """,
    "products": """
        x_384nx384n @ y_384nx384n ^3
        x_1000nx1000 @ y_1000
        x_5000nx4x4 @ y_5000nx4x4
        -torch.linear(h_100nx512, h_512x512)
        torch.einsum("bij,bkj->bik", [x_32nx64x64, y_32nx64x64])
        torch.bilinear(x_256nx32, y_256nx32, w_32x32x32, None)
        torch.kron(x_100nx32, y_12x12)
        torch.cross(x_100000nx3, y_100000nx3, 1)
    """,
    "convolutions": """
        torch.conv1d(x_1x64x4000n, w_64x64x5)
        torch.conv2d(x_1x32x64nx64n, w_32x32x3x3, None, [1], [1]) ^2
        torch.conv2d(x_1x64x64nx64n, w_64x1x3x3, None, [1], [1], [1], 64) ^2
        torch.conv3d(x_1x8x300nx8x8, w_8x8x3x3x3)
        torch.conv_transpose2d(x_1x32x32nx32n, w_32x32x4x4, None, [2], [1]) ^2
        torch.conv_transpose2d(x_1x16x64nx64n, w_16x16x9x9) ^2
        torch.conv_transpose2d(x_1x64x64nx64n, w_64x1x4x4, None, [2], [1], [0], 64) ^2
        torch.conv_transpose1d(x_1x2x10000n, w_2x2x1024)
    """,
    "pooling": """
        torch.max_pool2d(x_10nx16x64x64, [3, 3], [2, 2], [1, 1])
        torch.avg_pool2d(x_10nx16x64x64, [2, 2])
        torch.adaptive_avg_pool2d(x_10nx16x64x64, [7, 7])
        torch.adaptive_max_pool2d(x_10nx16x64x64, [7, 7])[0]
        torch.max_pool1d(x_10nx16x2000, [31], [1])
    """,
    "resampling": """
        torch.upsample_nearest2d(x_10nx16x32x32, [64, 64])
        torch.upsample_bilinear2d(x_10nx16x32x32, [75, 75], False)
        torch.upsample_bicubic2d(x_10nx16x32x32, [75, 75], False)
        torch._upsample_bilinear2d_aa(x_10nx3x200x200, [64, 64], False)
        torch.grid_sampler(x_10nx16x32x32, p_10nx64x64x2, 0, 0, False)
        -torch.grid_sampler(x_10nx3x32x32, p_10nx48x48x2, 2, 0, False)
        -torch.upsample_bilinear2d((p_10nx3x100x100 * 255).byte(), [75, 75], False)
    """,
    "normalization": """
        x_500nx1000.softmax(1)
        x_500nx1000.log_softmax(0)
        torch.layer_norm(x_500nx1000, [1000], w_1000, y_1000)
        torch.group_norm(x_10nx64x32x32, 8, w_64, y_64)
        torch.batch_norm(x_10nx64x32x32, w_64, y_64, None, None, True, 0.1, 1e-5, False)
    """,
    "losses": """
        torch.cross_entropy_loss(x_2000nx100, i_2000n)
        torch.binary_cross_entropy_with_logits(x_300000n, p_300000n)
        torch.multi_margin_loss(x_2000nx100, i_2000n)
        torch.ctc_loss(x_500nx8x101.log_softmax(2), i_8x2 + 1, [x_500nx8x101.size(0)] * 8, [2] * 8)
    """,
    "sequences": """
        torch.gru(x_100nx8x64, y_1x8x64, [w_192x64 / 8, w_192x64 / 8], False, 1, 0.0, False, False, False)[0]
        torch.scaled_dot_product_attention(x_1x4x256nx64, y_1x4x256nx64, w_1x4x256nx64) ^2
    """,
    "signals": """
        torch.fft_rfft(x_200nx1024).abs()
        -torch.fft_fft(z_100nx1000)
        -torch.fft_fft2(z_10nx128x128)
        torch.stft(torch.cat([x_80000n, y_512]), 512, 128, 512, y_512, False, True, True).abs()
    """,
    "solving": """
        torch.linalg_solve(spd_384nx384n, y_384nx8) ^3
        torch.linalg_inv(spd_256nx256n) ^3
        -torch.linalg_inv(spd_5000nx4x4)
        torch.linalg_cholesky(spd_384nx384n) ^3
        -torch.linalg_solve_triangular(spd_256nx256n, y_256nx256n, upper=True) ^3
        torch.linalg_slogdet(spd_256nx256n)[1] ^3
        -torch.linalg_ldl_factor(spd_300nx300n)[0].tril() ^3
        -torch.linalg_lstsq(x_1000nx100n, y_1000nx2)[0] ^3
        torch.matrix_exp(x_128nx128n / 10) ^3
    """,
    "spectra": """
        torch.linalg_qr(x_256nx256n)[1] ^3
        torch.linalg_eigh(spd_200nx200n)[0] ^3
        -torch.linalg_svd(x_200nx200n)[1] ^3
        -torch.linalg_svdvals(x_1000nx100n) ^3
        -torch.linalg_svdvals(z_100nx100n) ^3
        -torch.linalg_svd(x_2000nx3x3)[1]
        -torch.linalg_eigvals(x_100nx100n).abs().sum() ^3
    """,
    "random": """
        -torch.randn_like(x_500000n)
        -torch.dropout(x_500000n, 0.1, True)
        -torch.multinomial(p_16x30000n, 1)
        -torch.poisson(p_100000n * 20)
        -torch.randperm(x_200000n.size(0))
    """,
}


def case_from(family: str, line: str) -> Case:
    text, _, degree = line.strip().partition(" ^")
    return Case(family, text.removeprefix("-"), int(degree or 1), not text.startswith("-"))


CASES = [case_from(family, line) for family, lines in TABLE.items() for line in lines.strip().splitlines()]
