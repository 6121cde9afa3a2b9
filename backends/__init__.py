"""Where jobs run. Backends build commands and parse answers; none touches the store."""
