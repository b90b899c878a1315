"""Care rules, the store, the API, integrations and the command line."""
