"""The pages on the `admin` address. They are forms rendered on the server, with no script.

`routes` and `guards` load with the proxy. The rest loads on the first visit, so that a proxy
whose pages nobody opens does not pay for them.
"""
