"""Sets our rows beside a peer's, and judges them against their targets."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from .results import Json, Run


@dataclass
class Figures:
    """What a target is judged by. Rates are better high, and all else low."""

    ours: float
    peer: float | None
    run: Run
    system_scope: float | None = None


@dataclass
class Target:
    text: str
    met: Callable[[Figures], bool | None]
    """None where a figure that it needs is missing."""


@dataclass
class Spec:
    """One line of a table."""

    title: str
    name: str
    size: int | None = None
    target: Target | None = None
    floor: Callable[[Run], float | None] = lambda _: None
    peer_name: str | None = None
    """The peer's case, where it is not the same one."""


@dataclass
class Line:
    title: str
    name: str
    bytes: int | None
    unit: str
    ours: float | None
    system_scope: float | None
    peer: float | None
    ratio: float | None
    target: str
    floor: float | None
    met: bool | None
    grid: str
    fits_l2: bool | None
    trouble: str
    peer_setting: str


@dataclass
class Table:
    title: str
    lines: list[Line]

    def to_json(self) -> Json:
        return asdict(self)

    def markdown(self) -> str:
        """Leaves out the columns that are empty."""
        header = ["", "unit", "ours", "system scope", "rival", "ratio", "target", "met"]
        header += ["floor", "grid", "in L2", "rival's setting", "trouble"]
        rows = [cells(line) for line in self.lines]
        used = [i for i in range(len(header)) if any(row[i] for row in rows)]
        text = [
            "| " + " | ".join(row[i] for i in used) + " |"
            for row in [header, ["---"] * len(header), *rows]
        ]
        return "\n".join([f"### {self.title}", "", *text, ""])


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def cells(line: Line) -> list[str]:
    return [
        line.title,
        line.unit,
        *map(figure, (line.ours, line.system_scope, line.peer, line.ratio)),
        line.target,
        {True: "yes", False: "**no**", None: "?" if line.target else ""}[line.met],
        figure(line.floor),
        line.grid,
        {True: "yes", False: "no", None: ""}[line.fits_l2],
        line.peer_setting,
        line.trouble,
    ]


def trouble_of(run: Run, name: str, size: int | None) -> str | None:
    row = run.row(name, size)
    if row and not row["verified"]:
        return f"{run.label}: wrong data"
    failure = run.failures.get(name) or run.failures.get("*")
    return f"{run.label}: {failure}" if failure else None


def judge(spec: Spec, ours: Run, peer: Run, system: Run | None) -> Line | None:
    """None for a row that was not asked for."""
    peer_key = (spec.peer_name, None) if spec.peer_name else (spec.name, spec.size)
    our_trouble = trouble_of(ours, spec.name, spec.size)
    row = ours.row(spec.name, spec.size) or {}
    if not row and not our_trouble:
        return None
    mine, theirs = ours.value(spec.name, spec.size), peer.value(*peer_key)
    troubles = [our_trouble, trouble_of(peer, *peer_key)]
    troubles += [trouble_of(system, spec.name, spec.size)] if system else []
    at_system_scope = system.value(spec.name, spec.size) if system else None
    met = None
    if spec.target:
        met = (
            False if mine is None else spec.target.met(Figures(mine, theirs, ours, at_system_scope))
        )
    return Line(
        title=spec.title,
        name=spec.name,
        bytes=spec.size,
        unit=(row or peer.row(*peer_key) or {}).get("unit", ""),
        ours=mine,
        system_scope=at_system_scope,
        peer=theirs,
        ratio=mine / theirs if mine is not None and theirs else None,
        target=spec.target.text if spec.target else "",
        floor=spec.floor(ours),
        met=met,
        grid=f"{row['groups']} x {row['threads']}" if row.get("groups") else "",
        fits_l2=row.get("fits_l2") if spec.size and ours.setup.get("l2_bytes") else None,
        trouble="; ".join(filter(None, troubles)),
        peer_setting=(peer.row(*peer_key) or {}).get("setting", ""),
    )


def compare(
    title: str, specs: Sequence[Spec], ours: Run, peer: Run, system: Run | None = None
) -> Table:
    lines = [judge(spec, ours, peer, system) for spec in specs]
    return Table(title, [line for line in lines if line])
