import numpy as np
import pytest

from rushlight import check


def compare(ours, theirs):
    comparison = check._Comparison(rtol=1e-4, atol=1e-5)
    comparison.values("the result", ours, theirs)
    return comparison.largest_difference


def test_rounding_and_equal_special_values_agree():
    theirs = {"y": (np.array([1, np.nan, np.inf]), [2.0, 3, None, "a"]), "none": np.zeros(0)}
    ours = {"none": np.zeros(0), "y": (np.array([1.00005, np.nan, np.inf]), [2.0, 3, None, "a"])}
    assert compare(ours, theirs) == pytest.approx(5e-5)


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (
            [np.float32([[1, 2]])],
            [np.float32([[1, 3]])],
            r"\[0\] differs in 1 of 2 .* \[0, 1\]: 2.0, but .* 3.0",
        ),
        (np.array([10**9]), np.array([10**9 + 1]), "differs"),
        (np.array(np.nan), np.array(1.0), "differs"),
        (np.array([np.inf]), np.array([-np.inf]), "differs"),
        (np.zeros(2, np.float32), np.zeros(2), r"is float32\[2\], but in PyTorch float64\[2\]"),
        (np.zeros(1), np.zeros((1, 1)), r"float64\[1, 1\]"),
        ({"a": 1}, {"b": 1}, "keys"),
        ((1,), (1, 2), "a tuple of 1"),
        (1, True, "is 1, but in PyTorch True"),
        (0.5, 0.6, "differs"),
    ],
)
def test_a_difference_is_named(ours, theirs, message):
    with pytest.raises(check.Mismatch, match=message):
        compare(ours, theirs)


@pytest.mark.parametrize("calls", [[], [np.zeros(3)]])
def test_calls_must_be_argument_lists(archive, calls):
    with pytest.raises(ValueError, match="a tuple of arguments"):
        check.against_pytorch(archive, calls)


@pytest.mark.filterwarnings("ignore")
class TestWithPyTorch:
    @pytest.fixture
    def torch(self):
        return pytest.importorskip("torch")

    @pytest.fixture
    def model(self, torch):
        class Accumulator(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(3, 2)
                self.register_buffer("total", torch.zeros(2))

            def forward(self, x, gain: float):
                y = self.layer(x).tanh() * gain
                self.total.add_(y.detach().sum(0))
                x.mul_(1.0)
                return {"y": y, "best": y.argmax(1)}

        return Accumulator().eval().requires_grad_(False)

    @pytest.fixture
    def saved(self, torch, model, tmp_path):
        torch.jit.script(model).save(tmp_path / "model.pt")
        return tmp_path / "model.pt"

    def test_a_scripted_model_agrees_in_both_tiers(self, torch, saved):
        report = check.against_pytorch(saved, [(torch.randn(4, 3), 2.0), (np.ones((4, 3), np.float32), 2.0)])
        assert (report.calls, report.optimized_calls) == (8, 6)
        assert report.largest_difference < 1e-4

    def test_an_exported_model_agrees(self, torch, model, tmp_path):
        call = (torch.randn(4, 3), 2.0)
        torch.export.save(torch.export.export(model, call), tmp_path / "model.pt2")
        assert check.against_pytorch(tmp_path / "model.pt2", [call]).optimized_calls == 2

    def test_other_state_is_noticed(self, torch, model, saved):
        model.total += 1
        with pytest.raises(check.Mismatch, match="call 1, interpreted: the buffer total differs"):
            check.against_pytorch(saved, [(torch.randn(4, 3), 2.0)], reference=model)

    def test_random_draws_are_blamed(self, torch, tmp_path):
        torch.jit.script(torch.nn.Dropout()).save(tmp_path / "dropout.pt")
        with pytest.raises(check.Mismatch, match="draws random numbers"):
            check.against_pytorch(tmp_path / "dropout.pt", [(torch.ones(100),)])
