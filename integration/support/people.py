"""Generated people, whose `merit` is lower for women so that policies have hits to move."""

import random

SKILLS = ["python", "java", "sql", "design", "sales", "nursing", "welding", "law"]
MAPPINGS = {
    "properties": {
        "number": {"type": "integer"},
        "gender": {"type": "keyword"},
        "city": {"type": "keyword"},
        "team": {"type": "keyword"},
        "age": {"type": "integer"},
        "grade": {"type": "integer"},
        "merit": {"type": "float"},
        "hired": {"type": "boolean"},
        "skills": {"type": "text"},
        "jobs": {"type": "nested", "properties": {"title": {"type": "keyword"}}},
    }
}
WOMEN = {"women": {"field": "gender", "values": ["f"]}}


def _person(number, draw):
    gender = draw.choices(["f", "m", None], [40, 55, 5])[0]
    merit = draw.uniform(1, 10) * (0.85 if gender == "f" else 1)
    person = {
        "_id": str(number),
        "number": number,
        "gender": gender,
        "city": draw.choice(["Oslo", "Lima", "Pune"]),
        "team": f"team-{draw.randrange(250)}",
        "age": draw.randrange(18, 66),
        "grade": int(merit),
        "merit": round(merit, 4),
        "skills": " ".join(draw.choices(SKILLS, k=draw.randrange(2, 6))),
        "jobs": [{"title": draw.choice(SKILLS)} for _ in range(2)],
    }
    return {key: value for key, value in person.items() if value is not None}


_DRAW = random.Random(7)
PEOPLE = [_person(number, _DRAW) for number in range(600)]


def is_woman(hit):
    return PEOPLE[int(hit["_id"])].get("gender") == "f"


def by_merit(query=None):
    inner = query or {"match_all": {}}
    factor = {"field": "merit"}
    return {"function_score": {"query": inner, "field_value_factor": factor}}


def fair_policy(indices, share=0.5, groups=WOMEN, **settings):
    rescorer = {"type": "fair", "shares": {next(iter(groups)): share}}
    return {"indices": indices, "groups": groups, "rescorer": rescorer, **settings}


def exposure_policy(indices, constraint="demographic_parity", groups=WOMEN, **settings):
    rescorer = {"type": "exposure", "constraint": constraint}
    return {"indices": indices, "groups": groups, "rescorer": rescorer, **settings}
