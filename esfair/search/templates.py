"""Search templates, turned into the searches that they stand for."""

from esfair.search import codec
from esfair.search.exchange import Answer
from esfair.search.reasons import FailedError, Reason
from esfair.search.request import Search
from esfair.search.responses import quoted_cause
from esfair.search.visibility import SOURCE_PARAMS

# The rendered body replaces whatever these URL parameters would have put in it.
_OVERWRITTEN_PARAMS = frozenset(
    {*SOURCE_PARAMS, "stored_fields", "docvalue_fields", "from", "size", "sort", "stats"}
    | {"q", "df", "analyzer", "analyze_wildcard", "default_operator", "lenient"}
    | {"explain", "version", "seq_no_primary_term", "timeout", "terminate_after"}
    | {"track_scores", "include_named_queries_score"}
    | {"suggest_field", "suggest_text", "suggest_mode", "suggest_size"}
)
# The request decides these, whatever its template says.
_FLAGS = ("explain", "profile")


def rendered_search(template: Search, answer: Answer, is_elasticsearch: bool) -> Search:
    """Raises FailedError if the cluster would not render the template."""
    try:
        body = codec.decode(
            codec.decode(answer.data, codec.MEMBERS)["template_output"], codec.MEMBERS
        )
    except (ValueError, KeyError):
        raise FailedError(
            Reason.REWRITE_FAILED,
            f"The cluster answered {answer.status} to `_render/template`"
            + quoted_cause(answer.data),
        ) from None
    for flag in _FLAGS:
        body.pop(flag, None)
        if flag in template.body:
            body[flag] = template.body[flag]
    if is_elasticsearch and "explain" in template.params:
        body["explain"] = codec.raw(template.params["explain"] != "false")
    params = {n: value for n, value in template.params.items() if n not in _OVERWRITTEN_PARAMS}
    if "track_total_hits" in body:  # the one parameter that fills a gap in the template
        params.pop("track_total_hits", None)
    return Search(params, body, template.viewer)
