"""An application on elasticsearch-py, run by a test under each major version of that client."""

import json
import sys

from elasticsearch import VERSION, Elasticsearch, dsl, helpers

url, query, empty_index = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3]
client = Elasticsearch(url, http_compress=True, sniff_on_start=True)
page = client.options(opaque_id="trace-1").search(index="t-people", query=query)
search = dsl.Search(using=client, index="t-people").update_from_dict({"query": query})
[item] = dsl.MultiSearch(using=client).add(search).execute()
helpers.bulk(client, ({"_index": empty_index, "number": n} for n in range(600)), refresh=True)
exported = helpers.scan(client, index=empty_index, size=128)
seen = {
    "version": VERSION[0],
    "nodes": [node.base_url for node in client.transport.node_pool.all()],
    "page": [hit["_id"] for hit in page["hits"]["hits"]],
    "opaque_id": page.meta.headers["X-Opaque-Id"],
    "slice": [hit.meta.id for hit in search[3:8].execute()],
    "item": [hit.meta.id for hit in item],
    "outcome": item.fairness.outcome,
    "exported": sorted(hit["_source"]["number"] for hit in exported),
    "exists": [bool(client.indices.exists(index=name)) for name in ("t-people", "t-absent")],
}
print(json.dumps(seen))
