"""Fair ranking for Elasticsearch and OpenSearch."""
