"""What a training job is asked to do."""

from dataclasses import dataclass
from pathlib import Path

# Steps of each network's training per page, and their least and most.
_STEPS = {"tune": (6, 100, 3_000), "new": (100, 300, 22_000)}


@dataclass(frozen=True)
class Settings:
    data: list[Path]
    out: Path
    validation: list[Path]
    check: Path | None
    methods: list[str]
    min_tpr: float
    population: int
    generations: int
    seed: int
    pool: Path | None
    network: str
    steps: int | None
    glyphs: list[Path]
    jobs: int
    scheduler: str | None
    resume: bool

    def network_steps(self, pages: int) -> int:
        if self.network == "keep":
            return 0
        per_page, least, most = _STEPS[self.network]
        return self.steps or min(max(per_page * pages, least), most)
