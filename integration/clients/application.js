// An application on Elastic's JavaScript client.
const { Client } = require('@elastic/elasticsearch')
const [node, query] = [process.argv[2], JSON.parse(process.argv[3])]
const client = new Client({ node, sniffOnStart: true, compression: true })
client.diagnostic.on('sniff', async (error) => {
  if (error) throw error
  const page = await client.search({ index: 't-people', query })
  const batch = await client.msearch({ searches: [{ index: 't-people' }, { query }] })
  const nodes = client.connectionPool.connections.map((connection) => connection.url.origin)
  console.log(JSON.stringify({ page, item: batch.responses[0], nodes }))
  await client.close()
})
