"""From a zone's readings to what it may hold: values of its rule, nothing, or something else."""

from dataclasses import replace

from fieldfilter._decode.candidates import MAX_CANDIDATES, Candidate, likeliest_first
from fieldfilter._decode.values import Ranked, field_of, length, log, rank, value_features
from fieldfilter._pool.confidence import ConfidenceModel, Features
from fieldfilter._pool.recognizer import WORD
from fieldfilter._pool.zone_reader import FILLED, STRUCK
from fieldfilter._read.lattice import absence, best_path, digit_strings
from fieldfilter._read.lines import SECOND_OPINION
from fieldfilter._read.search import Span, search
from fieldfilter._read.zones import ZONE_READER, ZoneLine
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Field, Objection, ZoneReading

_MIN_CONFIDENCE = 1e-4  # a sum may need so faint a candidate


def zone_evidence(line: ZoneLine, rule: CompiledRule) -> tuple[list[Candidate], list[Features]]:
    """The candidates of `line`, and the features of each; then those of "empty".

    A choice's box has no candidate, and the features of "marked" instead.
    """
    if line.zone.option:
        marked = {"marked": 1.0, "marked_fit": log(1 - line.empty)}
        return [], [marked, {"unmarked": 1.0, "unmarked_fit": log(line.empty)}]
    empty = {"empty": 1.0, "empty_fit": log(line.empty), "empty_doubt": log(1 - line.empty)}
    if not line.writing:
        return [], [empty]

    spans: dict[str, list[Span]] = {}
    rows: dict[str, dict[str, float]] = {}
    for name, lattice in line.lattices.items():
        same = next((other for other in spans if line.lattices[other] == lattice), None)
        spans[name] = spans[same] if same else search(lattice, rule.format, rule.gaps, in_zone=True)
        rows[name] = rows[same] if same else digit_strings(lattice)
    by_key: dict[str, Candidate] = {}
    for span, name in likeliest_first(spans):
        key = rule.format.key(span.match.value)
        by_key.setdefault(key, Candidate(key, dict.fromkeys(spans, 0.0))).add(span, name)
    candidates = sorted(by_key.values(), key=lambda c: -c.probability)[:MAX_CANDIDATES]

    evidence = [value_features(rule, c) | {"digits": length(c)} for c in candidates]
    shared = {"bias": 1.0, "struck": _presence(line, STRUCK), "cut_out": not line.zone.on_form}
    for name in line.lattices:
        fit = sum(span.probability for span in spans[name])
        for candidate, features in zip(candidates, evidence, strict=True):
            # It may have the digits right and the marks wrong: only one reader knows the form.
            spellings = {"".join(filter(str.isdigit, span.written)) for span in candidate.spans}
            exact = candidate.by_pass[name]
            digits = max(exact, sum(rows[name].get(row, 0.0) for row in spellings))
            if any(map(str.islower, candidate.span.written)):
                # Our readers know only that a word is there.
                wordless = digits * _presence(line, WORD, name)
                exact, fit = exact + wordless, fit + wordless
            features[name], features[f"{name}_digits"] = log(exact), log(digits)
            features[f"{name}_doubt"] = log(1 - digits)
        shared[f"{name}_misfit"] = log(1 - fit)
    if SECOND_OPINION in spans:
        shared["second_opinion_taken"] = 1.0
    for candidate, features in zip(candidates, evidence, strict=True):
        features |= shared | {"best_reading": log(max(candidate.by_pass.values()))}
    empty |= {f"empty_{name}": log(found.get("", 0.0)) for name, found in rows.items()}
    return candidates, [*evidence, empty]


def rate_zone(line: ZoneLine, rule: CompiledRule, model: ConfidenceModel) -> tuple[Ranked, float]:
    """The candidates of a zone that is no choice's, and the probability that it is empty."""
    candidates, evidence = zone_evidence(line, rule)
    *confidences, empty = model.in_zone(evidence)
    ranked = rank(confidences, candidates)
    if line.stated_confidence is not None and ranked and ranked[0][0] > empty:
        return rank([line.stated_confidence], [ranked[0][1]]), 0.0
    if rule.rule.handwritten not in (None, line.handwritten):
        return [], empty  # it is no value, but something is written there
    ignored = sum(p for p, candidate in ranked if rule.ignores(candidate.key))
    kept = [(p, c) for p, c in ranked if p >= _MIN_CONFIDENCE and not rule.ignores(c.key)]
    return kept, empty + ignored


def zone_reading(
    line: ZoneLine,
    rule: CompiledRule,
    ranked: Ranked,
    empty: float,
    objection: Objection | None = None,
) -> ZoneReading:
    fields = (
        field_of(
            rule, [pair, *ranked[:at], *ranked[at + 1 :]], line.box, line.handwritten, objection
        )
        for at, pair in enumerate(ranked)
    )
    lattice = line.lattices[ZONE_READER]
    struck = _presence(line, STRUCK) * absence(lattice, str.isdigit)
    return ZoneReading(line.zone, tuple(fields), empty, best_path(lattice)[0].strip(), struck)


def choice_reading(line: ZoneLine, rule: CompiledRule, model: ConfidenceModel) -> ZoneReading:
    marked, empty = model.in_zone(zone_evidence(line, rule)[1])
    field = Field(rule.name, str(line.zone.option), line.box, marked)
    return ZoneReading(line.zone, (field,), empty, struck=_presence(line, FILLED))


def on_page(reading: ZoneReading, index: int, form: str | None) -> ZoneReading:
    fields = (replace(field, page=index, form=form) for field in reading.candidates)
    return reading._replace(candidates=tuple(fields))


def _presence(line: ZoneLine, mark: str, reader: str = ZONE_READER) -> float:
    return 1 - absence(line.lattices[reader], mark.__eq__)
