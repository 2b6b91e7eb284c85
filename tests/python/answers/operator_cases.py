"""Reads cases/*.txt. Each line there is an expression of script, which statements and `; ` may precede."""

import ast
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from case_inputs import POINTS, Array, is_input, make_input

FOLDER = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Case:
    family: str
    text: str

    @cached_property
    def names(self) -> list[str]:
        used = {node.id for node in ast.walk(ast.parse(self.text)) if isinstance(node, ast.Name)}
        return sorted(filter(is_input, used))

    def source(self) -> str:
        *statements, result = self.text.split("; ")
        return "\n  ".join([f"def forward({', '.join(self.names)}):", *statements, f"return {result}\n"])

    def inputs(self, point: str) -> list[Array]:
        return [make_input(name, point) for name in self.names]

    def points(self) -> list[str]:
        """Those at which the inputs differ."""
        by_contents: dict[bytes, str] = {}
        for point in POINTS:
            by_contents.setdefault(b"".join(array.tobytes() for array in self.inputs(point)), point)
        return list(by_contents.values())


def families() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.txt"))


def cases_of(family: str) -> list[Case]:
    lines = (FOLDER / f"{family}.txt").read_text(encoding="utf-8").splitlines()
    return [Case(family, line) for line in lines if line and not line.startswith("#")]
