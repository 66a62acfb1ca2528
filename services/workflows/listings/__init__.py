"""The rows of `paydesk list`, under the keys that scripts rely on."""
