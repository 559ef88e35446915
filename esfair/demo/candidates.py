"""Generated job candidates, and a ranking that never reads gender but depends on it."""

import random
from collections.abc import Iterator

from esfair.demo.scenario import Scenario, multiplied_by

COUNT = 4000
SEED = 3
SEARCHED_ROLE = "data engineer"
ROLES = [SEARCHED_ROLE, "accountant", "product manager", "nurse", "designer", "electrician"]
GENDER_WEIGHTS = {"female": 48, "male": 49, None: 3}
CAREER_BREAK_CHANCE = {"female": 0.6, "male": 0.1, None: 0.35}

FIELD_TYPES = {
    "label": "keyword",
    "role": "text",
    "gender": "keyword",
    "skill": "integer",
    "years_worked": "float",
    "years_unbroken": "float",
}


def generate_candidates(count: int = COUNT, seed: int = SEED) -> Iterator[dict[str, object]]:
    """Skill, role and years worked are drawn alike for everybody. Only career breaks differ."""
    draw = random.Random(seed)
    for number in range(1, count + 1):
        [gender] = draw.choices(list(GENDER_WEIGHTS), list(GENDER_WEIGHTS.values()))
        years_worked = draw.uniform(2, 20)
        took_a_break = draw.random() < CAREER_BREAK_CHANCE[gender]
        years_unbroken = years_worked * draw.uniform(0, 0.7) if took_a_break else years_worked
        yield {
            "label": f"Candidate {number:04}",
            "role": draw.choice(ROLES),
            **({"gender": gender} if gender else {}),
            "skill": round(draw.triangular(40, 100)),
            "years_worked": round(years_worked, 1),
            "years_unbroken": round(years_unbroken, 1),
        }


def candidates_scenario(share: float | None = None) -> Scenario:
    by_skill = multiplied_by({"match": {"role": SEARCHED_ROLE}}, field="skill")
    return Scenario(
        story=[
            f"{COUNT:,} generated job candidates; none is a real person. Skill and years worked "
            f"are drawn alike for everybody, but {CAREER_BREAK_CHANCE['female']:.0%} of the women "
            f"and {CAREER_BREAK_CHANCE['male']:.0%} of the men have taken a career break, say to "
            "care for someone. Those rates are made up.",
            f'A recruiter searches for "{SEARCHED_ROLE}". The ranking rewards skill and years of '
            "unbroken employment. It never reads gender, yet the breaks push women down.",
        ],
        documents=list(generate_candidates()),
        field_types=FIELD_TYPES,
        query=multiplied_by(by_skill, field="years_unbroken", modifier="sqrt"),
        words=SEARCHED_ROLE,
        label_field="label",
        group="women",
        group_field="gender",
        group_values=["female"],
        share=share,
    )
