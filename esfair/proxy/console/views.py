"""The pages themselves. The event loop only waits here: threads do the work."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from aiohttp import hdrs, web

from esfair.cluster.upstream import UpstreamError
from esfair.evidence import statement
from esfair.evidence.comparison import ClusterError, NotReorderedError, compare
from esfair.evidence.pages import render_page
from esfair.policy.policy import Policy
from esfair.proxy.console import trial
from esfair.proxy.console.figures import figures_of
from esfair.proxy.console.form import Form, FormError
from esfair.proxy.console.results import results_of
from esfair.proxy.console.visitor import Visitor
from esfair.proxy.metrics import Metrics
from esfair.proxy.router import Router

Policies = Mapping[str, Policy]

_DEFAULT_VIEWER = "console"  # so that a random order stays put while it is being explained
_ALLOWED = (200, 404)  # a cluster says that an index is missing only to those who may search it
_CHEAPEST_SEARCH = {"size": 0, "query": {"match_none": {}}}


async def serve(
    request: web.Request, form: bytes, router: Router, metrics: Metrics
) -> web.Response:
    policies, visitor = router.config.policies, Visitor(request, router)
    if not policies:
        return await _page("console.html")
    if request.method == hdrs.METH_POST:
        response = await _comparison(Form.posted(form), policies, visitor)
    elif request.path == "/figures":
        response = await _figures(policies, visitor, metrics)
    elif request.path == "/statement":
        response = await _statements(policies)
    elif request.path == "/statement.txt":
        response = await _statement_file(policies.get(request.query.get("policy", "")))
    else:
        start = router.config.console
        response = await _search_page(Form(query=start.query, search=start.search), policies)
    if response.status == 401:
        response.headers.extend((hdrs.WWW_AUTHENTICATE, one) for one in visitor.challenges)
    return response


async def _comparison(form: Form, policies: Policies, visitor: Visitor) -> web.Response:
    live = _chosen(form, policies)
    if form.example:
        form = replace(form, trial=trial.examples(live).get(form.example, ""))
    try:
        if form.policy and form.policy not in policies:
            raise FormError("policy", "That policy is no longer in the policy file. Pick another.")
        policy = await asyncio.to_thread(trial.trial_policy, live, form.trial)
        target, body = form.indices(live), await asyncio.to_thread(form.body)
        viewer = form.viewer.strip() or _DEFAULT_VIEWER
        found = await compare(policy, visitor.caller, target, body, viewer=viewer, explain=True)
    except FormError as error:
        return await _search_page(form, policies, 400, problem=str(error), faulty=error.field)
    except ClusterError as error:
        return await _search_page(form, policies, max(error.status, 400), problem=str(error))
    except NotReorderedError as error:
        return await _search_page(form, policies, 422, problem=str(error))
    results = await asyncio.to_thread(results_of, found, form)
    return await _search_page(form, policies, results=results)


async def _search_page(
    form: Form, policies: Policies, status: int = 200, **outcome: object
) -> web.Response:
    live = _chosen(form, policies)
    return await _page(
        "console_search.html",
        status,
        form=form,
        policies=policies,
        live=live,
        trial=trial,
        **{"results": None, "problem": None, "faulty": None} | outcome,
    )


def _chosen(form: Form, policies: Policies) -> Policy:
    return policies.get(form.policy) or next(iter(policies.values()))


async def _figures(policies: Policies, visitor: Visitor, metrics: Metrics) -> web.Response:
    """The figures come from other people's searches, so they are for those who may search too."""
    statuses = await asyncio.gather(*(_status_of_search(p, visitor) for p in policies.values()))
    samples = await asyncio.to_thread(metrics.samples)
    entries = [
        (policy, status, figures_of(policy, samples) if status in _ALLOWED else None)
        for policy, status in zip(policies.values(), statuses, strict=True)
    ]
    return await _page("console_figures.html", 401 if 401 in statuses else 200, entries=entries)


async def _status_of_search(policy: Policy, visitor: Visitor) -> int:
    target = ",".join(policy.indices)
    try:
        return (await visitor.caller.ask(target, "_search", body=_CHEAPEST_SEARCH)).status
    except UpstreamError as error:
        return error.status


async def _statements(policies: Policies) -> web.Response:
    return await _page("console_statement.html", policies=policies, statement=statement)


async def _statement_file(policy: Policy | None) -> web.Response:
    if policy is None:
        return web.Response(status=404, text="No such policy. Name one, as in ?policy=NAME")
    return web.Response(text=await asyncio.to_thread(statement.statement_text, policy))


async def _page(template: str, status: int = 200, **values: object) -> web.Response:
    page = await asyncio.to_thread(render_page, template, **values)
    return web.Response(status=status, text=page, content_type="text/html")
